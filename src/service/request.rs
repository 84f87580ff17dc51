//! The chat and the app's options as a request, and asking the model with it.

use std::rc::Rc;

use super::{
    Context, Source,
    events::ObservedModel,
    history::ChatHistory,
    remote,
    turn::{Attempt, Turn},
};
use crate::{
    base::{
        error::{Kind, Result},
        ports::Signal,
        value::{Record, Value, is_text},
    },
    chat::{Entry, Role},
    model::{
        Message, Model, Purpose, Request,
        reply::{Answer, Receiver},
        request::{Asking, Endpoint, History, Mark, Omitted, Orphans, Summary, tool_names},
    },
};

pub(super) const TOOL_CHOICE: [&str; 2] = ["tool_choice", "toolChoice"];
const CONTINUE: &str = "Your reply was cut off. Go on exactly where it ends, even within a word or a \
    code block. Repeat nothing, and add no introduction.";

/// What is left of a reply without the parts that a chat message has itself, if it must go back.
pub fn echo_of(answer: &Answer) -> Option<Record> {
    let extras: Vec<Record> = answer
        .calls
        .iter()
        .map(|call| call.extras.clone())
        .collect();
    let has_extras = extras.iter().any(|extras| !extras.is_empty());
    let echo = Record::new().with_some(
        "reasoning_content",
        Some(answer.reasoning.clone()).filter(|text| !text.is_empty()),
    );
    let echo = echo.overlay(answer.finish.extras.without(&["refusal", "annotations"]));
    Some(echo.with_some("tool_calls", has_extras.then_some(extras))).filter(Endpoint::is_marked)
}

/// A send that forces a call has had its way once a result is in, or the model could never answer.
fn options_of(turn: &Turn, context: &Context) -> Record {
    let mut options = turn.options.borrow().request.clone();
    let (tree, extends) = (context.service.chat.tree(), turn.extends.borrow().is_some());
    let since_forced = tree.depth().saturating_sub(turn.forced_from.get());
    let has_result = || {
        tree.last_turn()
            .take(since_forced)
            .any(|message| message.role == Role::Tool)
    };
    for key in TOOL_CHOICE {
        let is_forced =
            !options.get(key).is_undefined() && options.get(key).as_str() != Some("none");
        if is_forced && (extends || has_result()) {
            options.take(key);
        }
    }
    options
}

/// Fails if `request.tools` names one of the service's tools, since it can only add to them.
pub fn check_added_tools(context: &Context, request: &Record) -> Result<()> {
    for name in tool_names(request) {
        if context.app.tool(&name)?.is_some() {
            return Err(Kind::BadInput.error(format!(
                "request.tools only adds tools, and the service has \"{name}\" already. To offer fewer, give activeTools from prepareStep"
            )));
        }
    }
    Ok(())
}

/// Adds the service's tools to any of the provider's own, such as a search, and leaves out those that the step does not offer.
fn with_tools(mut options: Record, own: &[Value], attempt: &Attempt) -> Result<Record> {
    if own.is_empty() && attempt.step.borrow().active_tools.is_none() {
        return Ok(options);
    }
    let mut tools = options.take("tools").into_array()?.unwrap_or_default();
    tools.extend_from_slice(own);
    let is_offered = |tool: &Value| {
        let name = tool
            .member("function")
            .and_then(|function| function.member("name"));
        name.ok()
            .and_then(|name| name.text())
            .is_none_or(|name| attempt.offers(&name))
    };
    tools.retain(is_offered);
    // Servers refuse a choice of a tool that is not on offer.
    if tools.is_empty() || !TOOL_CHOICE.iter().all(|key| is_offered(options.get(key))) {
        options.remove(&TOOL_CHOICE);
    }
    if tools.is_empty() {
        options.remove(&["parallel_tool_calls", "parallelToolCalls"]);
        return Ok(options);
    }
    Ok(options.with("tools", tools))
}

/// Asks the app's provider. `signal` is the attempt's, or one that a subclass made from it.
pub async fn ask(
    context: &Context,
    attempt: &Attempt,
    turn: &Turn,
    signal: Value,
    receiver: &Rc<Receiver>,
) -> Result<(Answer, Omitted)> {
    let (service, app) = (&context.service, &context.app);
    let Source {
        model,
        options,
        style,
    } = app.source()?;
    let is_agent = model.is_agent();
    let replay = turn.replay.take();
    let observed = ObservedModel {
        model: replay.as_deref().unwrap_or(model.as_ref()),
        context,
        attempt,
    };
    if replay.is_some() {
        observed.ask(Request::default(), receiver).await?;
        return Ok((
            receiver.answer(service.runtime.as_ref())?,
            Omitted::default(),
        ));
    }
    let given = options
        .overlay(attempt.prepared.borrow().request.clone())
        .overlay(options_of(turn, context))
        .overlay(attempt.step.borrow().request.clone());
    check_added_tools(context, &given)?;
    let tools = app.tool_definitions()?.snapshot()?;
    let has_tools = !tools.items().is_empty();
    let mut options = with_tools(given, tools.items(), attempt)?;
    let offers_tools = options
        .get("tools")
        .clone()
        .into_array()?
        .is_some_and(|tools| !tools.is_empty());
    if attempt.is_wrapping_up.get() && has_tools && offers_tools {
        options.take("toolChoice");
        options.set("tool_choice", "none");
    }
    options = Record::new()
        .with_some("threadId", is_agent.then(|| service.chat.session_id()))
        .overlay(options);

    service.chat.settled().await;
    let window = app.settings()?.window;
    match window.is_none() || service.chat.has_preamble() {
        // Without a window all of the chat is sent, and whether a prompt file is sent depends on the chat's first messages.
        true => service.chat.load_all().await?,
        false => {
            service
                .chat
                .load_until(&|tree| tree.has_read_summary())
                .await?
        }
    }
    let preamble = service.chat.preamble();
    let stored = preamble.len() + service.chat.tree().depth();
    // Notices and hooks speak as the user too, but do not start a turn.
    let after_question = service
        .chat
        .tree()
        .path()
        .rev()
        .position(|message| message.starts_turn());
    let extended = turn
        .extends
        .borrow()
        .clone()
        .filter(|reply| is_text(&reply.content));
    // A server that enforces a format would start the document again.
    if extended.is_some() {
        options.remove(&["response_format", "responseFormat"]);
    }
    let output = turn
        .options
        .borrow()
        .output
        .clone()
        .filter(|_| extended.is_none());
    let more = extended.iter().flat_map(|reply| {
        [
            Message::new(Role::Assistant, reply.content.clone()),
            Message::new(Role::User, CONTINUE),
        ]
    });
    let history = ChatHistory {
        context,
        attempt,
        stored,
        more: more.chain(remote::approvals(&service.chat)).collect(),
        current: after_question
            .map_or(preamble.len().saturating_sub(1), |after| stored - 1 - after),
        retrieved: attempt.prepared.borrow().context.clone(),
        preamble,
        style,
        keeps_echoes: has_tools || offers_tools || is_agent,
    };
    let of_step = attempt.step.borrow().system_prompt.clone();
    let system = of_step
        .map_or_else(
            || app.system_prompt(),
            |prompt| Ok(Some(prompt).filter(|prompt| !prompt.is_empty())),
        )?
        .map(|prompt| history.plain(style.system_role(), &prompt, service.runtime.now()));
    let is_empty = || {
        (0..history.end())
            .rev()
            .all(|at| history.message(at).is_none())
    };
    if system.is_none() && service.chat.tree().erasures() > 0 && is_empty() {
        return Err(
            Kind::BadInput.error("the chat has no message left to answer; send a new question")
        );
    }
    let asking = Asking {
        model: &observed,
        runtime: service.runtime.as_ref(),
        history: &history,
        window: window.as_ref(),
        request: Request {
            messages: Vec::from_iter(system),
            options,
            signal: Signal::read(signal)?,
            streams: true,
            purpose: match turn.purpose.take() {
                Purpose::Reply if is_agent => remote::purpose_of_reply(&service.chat.tree()),
                purpose => purpose,
            },
            ..Request::default()
        },
        output: output.map(|output| output.json),
        orphans: Some(Orphans::GiveACall),
        tells_rounds_as_text: !offers_tools && !is_agent && !style.is_verbatim,
    };

    let mut lessons = service.lessons.borrow().clone();
    let before = stored_summary(&history);
    lessons.summary().clone_from(&before);
    let answer = asking.ask(&mut lessons, receiver).await;
    // It is paid for, whatever became of the reply.
    let is_new = |summary: &Summary| {
        before
            .as_ref()
            .is_none_or(|before| before.end.at != summary.end.at)
    };
    if let Some(Summary {
        text,
        end: Mark {
            key: Some(message), ..
        },
    }) = lessons.summary().take().filter(is_new)
    {
        let erasures = service.chat.tree().erasures();
        drop(service.chat.write(vec![Entry::Summary {
            message,
            text,
            erasures,
        }]));
    }
    if answer.is_ok() {
        service.lessons.replace(lessons);
    }
    answer
}

fn stored_summary(history: &ChatHistory) -> Option<Summary> {
    let (last, text) = history.chat().tree().summary.clone()?;
    let end = history.preamble.len() + history.chat().tree().depth_of(&last)? + 1;
    Some(Summary {
        text,
        end: Mark::new(history, end),
    })
}
