//! Joins two copies of one chat, of either kind.

use std::{collections::BTreeSet, rc::Rc};

use super::Library;
use crate::{
    base::{
        Buffer,
        error::{Kind, Result},
        random_short_id,
        value::{Record, Value, json},
    },
    log::{
        ChatLock, ChatStore, Clock, MARKER, RowSet, encode_turn, is_attachment_id, join_turns,
        keep_attachment, read_lines,
    },
    service::chat::{
        Contents, Header, Row, VERSION,
        join::{erased_ids, tidy, to_file},
        owner_id,
    },
    store::{LogFile, Table, is_damage},
};

pub enum ChatCopy {
    /// Its file, which stays as it is unless it gains a turn.
    Session(Vec<u8>),
    Service(RowSet),
}

impl ChatCopy {
    /// From a file of any released version.
    pub fn read(file: &[u8]) -> Result<Self> {
        let mut rows = RowSet::default();
        read_lines(file, &mut |line| rows.add_line(line))?;
        if rows
            .headers
            .iter()
            .any(|header| Header::read(header).version > VERSION)
        {
            return Err(Kind::WrongFormat.error("it was written by a newer version of chatkeep"));
        }
        let is_entry = |(_, row): &(_, Record)| matches!(Row::of(row), Row::Entry(..));
        Ok(
            match !rows.headers.is_empty() || rows.rows.first().is_some_and(is_entry) {
                true => Self::Service(rows),
                false => Self::Session(file.to_vec()),
            },
        )
    }

    /// The result is the same either way round, in any grouping, and however often it is done.
    pub fn join(self, other: Self) -> Result<Self> {
        Ok(match (self, other) {
            // A chat that has only a title so far is of neither kind.
            (Self::Session(empty), copy) | (copy, Self::Session(empty)) if empty.is_empty() => copy,
            (Self::Session(ours), Self::Session(theirs)) => {
                Self::Session(join_turns(ours, &theirs)?)
            }
            (Self::Service(mut ours), Self::Service(theirs)) => {
                ours.extend(theirs);
                Self::Service(ours)
            }
            _ => return Err(Kind::WrongFormat.error("a chat of the other kind has its name")),
        })
    }

    /// The ids of the attachments that its rows name.
    pub fn attachments(&self) -> BTreeSet<Rc<str>> {
        let Self::Service(set) = self else {
            return BTreeSet::new();
        };
        let files = set
            .rows
            .iter()
            .flat_map(|(_, row)| row.get("attachments").items());
        files
            .filter_map(|file| file.field("id").string())
            .filter(|id| is_attachment_id(id))
            .collect()
    }

    /// The file, and the attachments of what was erased from it. `copy` goes into a service's header.
    pub fn into_file(self, copy: Rc<str>) -> Result<(Vec<u8>, Vec<Rc<str>>)> {
        match self {
            Self::Session(file) => Ok((file, Vec::new())),
            Self::Service(mut rows) => {
                let ids = rows
                    .headers
                    .iter()
                    .filter_map(|header| header.get("sessionId").text());
                let header = Header::new(ids.min().unwrap_or_default(), copy);
                let released = tidy(&mut rows);
                Ok((to_file(rows, &header)?, released))
            }
        }
    }
}

/// What a join does to the file that is there.
enum Edit {
    None,
    Append(Vec<u8>),
    /// With whether it loses attachments.
    Rewrite(Vec<u8>, bool),
}

/// The bytes that add `rows` to the file that `contents` was read from, at the offset `end`.
fn appended(
    mut contents: Contents,
    rows: &[(Clock, Record)],
    mut end: u64,
    mid_line: bool,
) -> Vec<u8> {
    end += u64::from(mid_line);
    let mut lines = Vec::new();
    for (clock, row) in rows {
        let is_head = row.get("type").as_str() == Some("head");
        let linked = row.get(if is_head { "id" } else { "parent" }).string();
        let row = clock.stamp(contents.tree.link(linked, is_head).hint(row.clone()));
        let line = json::stringify(&row);
        end += (MARKER.len() + line.len() + 1) as u64;
        contents.add_value(Ok(row.into()), 0, end);
        lines.push(line);
    }
    encode_turn(&lines, mid_line)
}

impl Library {
    /// Adds to the chat `name` what `other` has and it lacks, or makes it. Tells whether anything changed.
    /// Calls that come with `other` are not this copy's to run.
    pub async fn join(&self, name: &str, other: ChatCopy) -> Result<bool> {
        self.join_with(name, other, &Value::Null, async |_| Ok(None))
            .await
    }

    /// `about` is the record beside `other`. `content_of` is asked for each of its attachments that the
    /// store lacks.
    pub async fn join_with(
        &self,
        name: &str,
        other: ChatCopy,
        about: &Value,
        content_of: impl AsyncFn(&str) -> Result<Option<Rc<dyn Buffer>>>,
    ) -> Result<bool> {
        let _turn = self.tables.lock(name, ChatLock::Turn).await?;
        let log = self.tables.lock_log(name, None).await?;
        if log.reader().is_none() {
            let plan = self.plan_join(&log, &[], other).await?;
            self.introduce_about(name, about).await?;
            return self.apply(name, log, plan, content_of).await;
        }
        let present = log.read_all().await?;
        let is_changed = self
            .join_locked(name, log, &present, other, content_of)
            .await?;
        Ok(self.join_records(name, about, None).await? || is_changed)
    }

    /// Makes the chat `ours` and `other` together. `ours` is what `log` holds. The caller has the turn lock.
    pub(crate) async fn join_locked(
        &self,
        name: &str,
        log: LogFile<'_>,
        ours: &[u8],
        other: ChatCopy,
        content_of: impl AsyncFn(&str) -> Result<Option<Rc<dyn Buffer>>>,
    ) -> Result<bool> {
        let plan = self.plan_join(&log, ours, other).await?;
        self.apply(name, log, plan, content_of).await
    }

    async fn apply(
        &self,
        name: &str,
        log: LogFile<'_>,
        (edit, wanted): (Edit, Vec<Rc<str>>),
        content_of: impl AsyncFn(&str) -> Result<Option<Rc<dyn Buffer>>>,
    ) -> Result<bool> {
        // Before the rows, so that no message is ever without its attachment.
        let is_mended = self.keep_attachments(name, wanted, content_of).await?;
        match edit {
            Edit::None => {
                return self
                    .tables
                    .end_change(name, false)
                    .await
                    .map(|()| is_mended);
            }
            Edit::Append(bytes) => drop(log.append(&bytes).await?),
            Edit::Rewrite(file, releases) => log.rewrite(&file, releases).await?,
        }
        Ok(true)
    }

    /// Under the chat's lock. Tells whether any content was stored.
    pub(crate) async fn keep_attachments(
        &self,
        name: &str,
        ids: Vec<Rc<str>>,
        content_of: impl AsyncFn(&str) -> Result<Option<Rc<dyn Buffer>>>,
    ) -> Result<bool> {
        let mut has_stored = false;
        let kept = async {
            for id in &ids {
                // Once it is noted as used, no other chat's deletion takes it away.
                keep_attachment(&self.tables, name, id, None).await?;
                if !self.has_attachment(id).await?
                    && let Some(content) = content_of(id).await?
                {
                    self.tables.delete(&Table::attachments(), id).await?;
                    keep_attachment(&self.tables, name, id, Some(content.as_ref())).await?;
                    has_stored = true;
                }
            }
            Ok(())
        };
        match kept.await {
            Ok(()) => Ok(has_stored),
            Err(error) => {
                // The first failure is the one to report.
                let _ = self.tables.end_change(name, true).await;
                Err(error)
            }
        }
    }

    /// One that is damaged counts as missing.
    pub(crate) async fn has_attachment(&self, id: &str) -> Result<bool> {
        match self
            .tables
            .read(&Table::attachments(), id, Some(&mut |_| Ok(())))
            .await
        {
            Err(error) if is_damage(&error) => Ok(false),
            read => Ok(read?.is_some()),
        }
    }

    /// With those of `other`'s attachments that the chat has afterwards.
    async fn plan_join(
        &self,
        log: &LogFile<'_>,
        present: &[u8],
        other: ChatCopy,
    ) -> Result<(Edit, Vec<Rc<str>>)> {
        let offered = other.attachments();
        let mut contents = Contents::default();
        let mut ours = ChatCopy::read(present)?;
        let (mut own_rows, mut own_erased) = (0, 0);
        let mut copy = Rc::from(random_short_id(self.runtime.as_ref()));
        if let ChatCopy::Service(rows) = &mut ours {
            read_lines(present, &mut |line| contents.add_line(line))?;
            match contents.copy() {
                Some(own) => copy = own,
                None => {
                    let owner = owner_id(&self.tables.id(true).await?, &copy);
                    let (claims, _) = contents.encode(&contents.claims(), 0.0, &owner);
                    claims.into_iter().for_each(|row| rows.add(row));
                }
            }
            tidy(rows);
            (own_rows, own_erased) = (rows.rows.len(), erased_ids(rows).len());
        }
        let (had, end) = (ours.attachments(), log.committed());
        let mut set = match ours.join(other)? {
            ChatCopy::Service(set) => set,
            ChatCopy::Session(file) => {
                let edit = match file
                    .strip_prefix(present)
                    .filter(|_| log.reader().is_some())
                {
                    Some([]) => Edit::None,
                    Some(rest) if !present.is_empty() && !end.mid_line => {
                        Edit::Append(rest.to_vec())
                    }
                    _ => Edit::Rewrite(file, false),
                };
                return Ok((edit, Vec::new()));
            }
        };
        tidy(&mut set);
        let (old, new) = set.rows.split_at(
            set.rows
                .partition_point(|(clock, _)| *clock <= contents.latest),
        );
        // Only an erasure changes or removes a row, so without one the same count means the same rows.
        let only_adds = erased_ids(&set).len() == own_erased && old.len() == own_rows;
        let is_in_order =
            !present.is_empty() && !contents.needs_rewrite() && !contents.is_out_of_order;
        let edit = match is_in_order && only_adds {
            true if new.is_empty() => Some(Edit::None),
            true => Some(Edit::Append(appended(
                contents,
                new,
                end.length,
                end.mid_line,
            ))),
            false => None,
        };
        let joined = ChatCopy::Service(set);
        let named = joined.attachments();
        let wanted = offered.intersection(&named).cloned().collect();
        if let Some(edit) = edit {
            return Ok((edit, wanted));
        }
        let (file, _) = joined.into_file(copy.clone())?;
        let is_same = !present.is_empty() && file == ChatCopy::read(present)?.into_file(copy)?.0;
        let edit = if is_same {
            Edit::None
        } else {
            Edit::Rewrite(file, !had.is_subset(&named))
        };
        Ok((edit, wanted))
    }
}
