//! Posts the page's requests to one model server, with the key, and reports each line of the reply.

use serde::{Deserialize, Serialize};
use std::{
    collections::HashSet,
    env,
    error::Error,
    io::{BufRead, BufReader},
    sync::{Arc, Mutex},
    thread,
};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Command {
    Post { id: String, body: String },
    Abort { id: String },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Report {
    Head {
        id: String,
        status: u16,
        mime: String,
    },
    Line {
        id: String,
        text: String,
    },
    End {
        id: String,
        error: Option<String>,
    },
}

pub struct Relay {
    url: String,
    key: String,
    model: String,
    under_way: Mutex<HashSet<String>>,
    report: Box<dyn Fn(Report) + Send + Sync>,
}

impl Relay {
    pub fn from_env(report: impl Fn(Report) + Send + Sync + 'static) -> Result<Arc<Self>, String> {
        let required = |name| env::var(name).map_err(|_| format!("Set {name}."));
        Ok(Arc::new(Self {
            url: format!(
                "{}/chat/completions",
                required("CHAT_BASE_URL")?.trim_end_matches('/')
            ),
            model: required("CHAT_MODEL")?,
            key: env::var("CHAT_API_KEY").unwrap_or_default(),
            under_way: Mutex::default(),
            report: Box::new(report),
        }))
    }

    pub fn handle(self: &Arc<Self>, message: &str) {
        match serde_json::from_str(message) {
            Ok(Command::Post { id, body }) => {
                self.under_way.lock().unwrap().insert(id.clone());
                let relay = Arc::clone(self);
                thread::spawn(move || {
                    let error = relay.post(&id, &body).err().map(|error| error.to_string());
                    relay.under_way.lock().unwrap().remove(&id);
                    (relay.report)(Report::End { id, error });
                });
            }
            Ok(Command::Abort { id }) => drop(self.under_way.lock().unwrap().remove(&id)),
            Err(error) => eprintln!("The page sent something that is no command: {error}"),
        }
    }

    fn post(&self, id: &str, body: &str) -> Result<(), Box<dyn Error>> {
        let mut body: serde_json::Map<_, _> = serde_json::from_str(body)?;
        body.insert("model".into(), self.model.clone().into());
        let response = ureq::post(&self.url)
            .header("authorization", format!("Bearer {}", self.key))
            .content_type("application/json")
            .config()
            .http_status_as_error(false)
            .build()
            .send(serde_json::to_vec(&body)?)?;
        let mime = response.body().mime_type().unwrap_or_default().into();
        (self.report)(Report::Head {
            id: id.into(),
            status: response.status().as_u16(),
            mime,
        });
        for line in BufReader::new(response.into_body().into_reader()).lines() {
            if !self.under_way.lock().unwrap().contains(id) {
                break;
            }
            (self.report)(Report::Line {
                id: id.into(),
                text: line?,
            });
        }
        Ok(())
    }
}
