//! What the user knows or keeps, and the cipher that each such secret wraps a data key with.

use std::rc::Rc;

use super::{Cipher, Crypto};
use crate::{base::error::Result, files::LOCKED};

const ROUNDS: u32 = 600_000;
/// An envelope may come from a file or a server, and must not be able to hang the page.
const MAX_ROUNDS: u32 = 20_000_000;
/// A recovery key is too long to guess, so it needs no stretching. An envelope tells its kind of secret by this.
pub(super) const RECOVERY_ROUNDS: u32 = 1;

/// This is Crockford's base 32, which leaves out the letters that look like digits.
const RECOVERY_DIGITS: &str = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const RECOVERY_LENGTH: usize = 32;

#[derive(Clone)]
pub enum Secret {
    Passphrase(Rc<str>),
    Key(Rc<dyn Cipher>),
    /// The text is as the user typed it.
    Recovery(Rc<str>),
}

/// Whether Unicode counts it as a space. RFC 8265 makes each of these a plain one in a password.
fn is_space(character: char) -> bool {
    matches!(
        character,
        '\u{a0}' | '\u{1680}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}'
    )
}

/// The digits of a recovery key, whatever its case and whatever stands between its groups.
fn recovery_digits(text: &str) -> Result<String> {
    let digit = |character: char| match character.to_ascii_uppercase() {
        'O' => '0',
        'I' | 'L' => '1',
        other => other,
    };
    let digits: String = text
        .chars()
        .filter(|it| it.is_alphanumeric())
        .map(digit)
        .collect();
    match digits.chars().count() {
        RECOVERY_LENGTH => Ok(digits),
        count => Err(LOCKED.error(format!(
            "a recovery key has {RECOVERY_LENGTH} letters and digits, and this one has {count}"
        ))),
    }
}

impl Secret {
    /// Makes the text of a recovery key: 160 random bits, in groups that are easy to copy by hand.
    pub fn new_recovery_key(crypto: &dyn Crypto) -> Rc<str> {
        let digit = |byte: &u8| RECOVERY_DIGITS.chars().nth(usize::from(byte % 32));
        let random = crypto.random(RECOVERY_LENGTH);
        let groups: Vec<String> = random
            .chunks(4)
            .map(|group| group.iter().filter_map(digit).collect())
            .collect();
        groups.join("-").into()
    }

    pub fn is_recovery(&self) -> bool {
        matches!(self, Self::Recovery(_))
    }

    /// Whether version 0.2 derived another key from it, since that took each kind of space as it was.
    pub fn has_other_spaces(&self) -> bool {
        matches!(self, Self::Passphrase(text) if text.contains(is_space))
    }

    /// PBKDF2's rounds for a new envelope. A key takes none.
    pub(super) fn rounds(&self) -> u32 {
        match self {
            Self::Passphrase(_) => ROUNDS,
            Self::Recovery(_) => RECOVERY_ROUNDS,
            Self::Key(_) => 0,
        }
    }

    /// With `keeps_spaces`, a passphrase is taken as version 0.2 took it.
    pub(super) async fn cipher(
        &self,
        crypto: &dyn Crypto,
        (salt, rounds): (&[u8], u32),
        keeps_spaces: bool,
    ) -> Result<Rc<dyn Cipher>> {
        let text = match (self, rounds) {
            (Self::Key(cipher), 0) => return Ok(cipher.clone()),
            (Self::Recovery(text), RECOVERY_ROUNDS) => recovery_digits(text)?,
            (Self::Passphrase(text), 2..=MAX_ROUNDS) if keeps_spaces => text.to_string(),
            (Self::Passphrase(text), 2..=MAX_ROUNDS) => text.replace(is_space, " "),
            _ => {
                let kind = |rounds| match rounds {
                    0 => "key",
                    RECOVERY_ROUNDS => "recovery key",
                    _ => "passphrase",
                };
                let (needed, given) = (kind(rounds), kind(self.rounds()));
                return Err(LOCKED.error(format!(
                    "it was encrypted with a {needed}, not with a {given}"
                )));
            }
        };
        crypto.derive(&text, salt, rounds).await
    }
}
