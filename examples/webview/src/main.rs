//! A native window around a chatkeep page. The page keeps the chat, and this side keeps the key.

mod files;
mod model;

use std::{env, error::Error, path::PathBuf};
use tao::{
    event::{Event, WindowEvent},
    event_loop::{ControlFlow, EventLoopBuilder},
    window::WindowBuilder,
};
use wry::{WebContext, WebViewBuilder};

/// The origin names the stored data, so it must never change. On Windows it is reached as `http://chat.localhost`.
const HOME: &str = "chat://localhost/index.html";

fn main() -> Result<(), Box<dyn Error>> {
    let example = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
    let setting =
        |name, default| env::var_os(name).map_or_else(|| example.join(default), PathBuf::from);
    let (page, package) = (setting("CHAT_PAGE", "page"), example.join("../../dist"));

    let events = EventLoopBuilder::<model::Report>::with_user_event().build();
    let window = WindowBuilder::new().with_title("chatkeep").build(&events)?;
    let mut context = WebContext::new(Some(setting("CHAT_DATA", "data")));
    let proxy = events.create_proxy();
    let relay = model::Relay::from_env(move |report| drop(proxy.send_event(report)))?;

    let builder = WebViewBuilder::new_with_web_context(&mut context)
        .with_custom_protocol("chat".into(), move |_, request| {
            files::serve(&page, &package, request.uri().path())
        })
        .with_ipc_handler(move |request| relay.handle(request.body()))
        // Any other page in this window could spend the key.
        .with_navigation_handler(|url| url == HOME || url == "http://chat.localhost/index.html")
        .with_url(HOME);
    #[cfg(target_os = "linux")]
    let webview = {
        use {tao::platform::unix::WindowExtUnix, wry::WebViewBuilderExtUnix};
        builder.build_gtk(window.default_vbox().ok_or("The window has no GTK box.")?)?
    };
    #[cfg(not(target_os = "linux"))]
    let webview = builder.build(&window)?;

    events.run(move |event, _, flow| {
        *flow = ControlFlow::Wait;
        match event {
            // As JSON, a model's text cannot become script.
            Event::UserEvent(report) => {
                drop(webview.evaluate_script(&format!("onNative({})", serde_json::json!(report))))
            }
            Event::WindowEvent {
                event: WindowEvent::CloseRequested,
                ..
            } => *flow = ControlFlow::Exit,
            _ => {}
        }
    })
}
