//! What tells one state of a chat from another without reading it.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use crate::{
    base::error::Result,
    log::{Derived, SHARDS, shard_of},
    store::{FileInfo, Table, Tables},
};

/// The sizes and times of a chat's file and of the record beside it.
pub type Version = [u64; 4];

pub type Versions = HashMap<Rc<str>, Version>;

pub type Names = HashSet<Rc<str>>;

/// Of the chats that exist: all of them, or those among `only`.
pub async fn versions(tables: &Tables, kind: Derived, only: Option<&Names>) -> Result<Versions> {
    let chats = infos(tables, Table::chats(), only).await?;
    let abouts = match kind {
        Derived::Catalogue => infos(tables, Table::about(), only).await?,
        Derived::Index => HashMap::new(),
    };
    let version = |(name, chat): (Rc<str>, FileInfo)| {
        let about = abouts.get(&name).cloned().unwrap_or_default();
        let [chat_time, about_time] = [&chat, &about].map(|info| info.last_modified.to_bits());
        (name, [chat.size, chat_time, about.size, about_time])
    };
    Ok(chats.into_iter().map(version).collect())
}

pub fn by_shard(versions: Versions) -> Vec<Vec<(Rc<str>, Version)>> {
    let mut shards = vec![Vec::new(); SHARDS];
    for (chat, version) in versions {
        if let Some(shard) = shards.get_mut(shard_of(&chat)) {
            shard.push((chat, version));
        }
    }
    shards
}

async fn infos(
    tables: &Tables,
    table: Table,
    only: Option<&Names>,
) -> Result<HashMap<Rc<str>, FileInfo>> {
    let mut infos = HashMap::new();
    let Some(only) = only else {
        let all = tables.file_infos(&table).await?.into_iter();
        infos.extend(all.map(|(key, info)| (key.into(), info)));
        return Ok(infos);
    };
    for chat in only {
        let info = tables.file_info(&table, chat).await?;
        infos.extend(info.map(|info| (chat.clone(), info)));
    }
    Ok(infos)
}
