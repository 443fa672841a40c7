//! What looks like a secret, by a file's name or by its content.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;

/// Content is searched in pieces of this size, each with the rest of its last line.
const PIECE_BYTES: u64 = 1 << 20;

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"^\.env([._-].*)?$|\.env$",
        r"^id_(rsa|dsa|ecdsa|ed25519)[^.]*$",
        r"\.(key|pem|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfstate\.backup)$",
        r"^([._]netrc|\.pgpass|\.pypirc|\.htpasswd|\.git-credentials|\.dev\.vars)$",
        r"^\.?(secrets?|credentials?)(\.(json|ya?ml|toml|ini|txt|xml|properties))?$",
        r"^(client[_-]secret|service[_-]?account).*\.json$",
    ])
});

static SAMPLE_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[r"(^|[._-])(example|sample|template|dist|defaults?|schema)([._-]|$)", r"\.d\.ts$"]));

static SECRET_CONTENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r#"-----BEGIN [A-Z0-9 ]*PRIVATE KEY([A-Z ]*-----([\s"'+,]|\\[rn])+[A-Za-z0-9+/=\s\\"',]{40,400})?"#,
        r"\b(AKIA|ASIA)[A-Z0-9]{16}\b",
        r"\b(gh[pousr]_|github_pat_|glpat-|npm_|xox[abprs]-|[rs]k_live_|sk-(ant|proj|svcacct|admin|or-v1)-|xapp-)[A-Za-z0-9][\w-]{5}[\w-]*\d[\w-]{12}",
        r"\b(hf_[A-Za-z]{34}|gsk_[A-Za-z0-9]{52}|sk-[A-Za-z0-9]{20}T3BlbkFJ[A-Za-z0-9]{20})\b",
        r"\bglpat-[\w-]*([a-z][A-Z]|[A-Z][a-z])[\w-]{10,}",
        r"\bAIza[\w-]{35}",
        r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
        r"_authToken=[\w-]{8,}",
    ])
});

pub fn pattern(alternatives: &[&str]) -> Regex {
    Regex::new(&format!("(?-u){}", alternatives.join("|"))).expect("the pattern is valid")
}

/// The keys and tokens in some content, as far as it can be read.
pub fn found_in(content: impl Read) -> HashSet<Vec<u8>> {
    let (mut content, mut piece, mut found) = (BufReader::new(content), Vec::new(), HashSet::new());
    while content.by_ref().take(PIECE_BYTES).read_to_end(&mut piece).is_ok_and(|length| length > 0) {
        let _ = content.by_ref().take(PIECE_BYTES).read_until(b'\n', &mut piece);
        // ASCII in UTF-16 is the same but for its NULs.
        piece.retain(|&byte| byte != 0);
        // A key is the same key however it is indented, and whatever its lines end in. Its start tells it apart.
        let bare =
            |secret: &[u8]| secret.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).take(160).collect();
        found.extend(SECRET_CONTENT.find_iter(&piece).map(|secret| bare(secret.as_bytes())));
        piece.clear();
    }
    found
}

/// `name` is in lower case.
pub fn looks_secret(name: &[u8], content: impl Read) -> bool {
    let mut content = BufReader::new(content);
    let start = content.fill_buf().unwrap_or_default();
    let is_public = [&b"-----BEGIN CERTIFICATE"[..], b"-----BEGIN PUBLIC KEY"].iter().any(|it| start.starts_with(it));
    SECRET_NAME.is_match(name) && !SAMPLE_NAME.is_match(name) && !is_public || !found_in(content).is_empty()
}

#[cfg(test)]
mod tests {
    fn looks_secret(name: &[u8], content: &[u8]) -> bool {
        super::looks_secret(name, content)
    }

    #[test]
    fn names_that_hold_secrets_are_told_from_their_samples_and_from_code() {
        let secret = [".env", ".env.production", "prod.env", "id_rsa", "id_ed25519_work", "tls.key", "secrets.yml"];
        let plain = [".env.example", "env.rs", ".envrc", "id_rsa.pub", "keys.rs", "secrets.py", "credentials.go"];
        assert_eq!(secret.map(|name| looks_secret(name.as_bytes(), b"x")), [true; 7]);
        assert_eq!(plain.map(|name| looks_secret(name.as_bytes(), b"x")), [false; 7]);
    }

    #[test]
    fn content_counts_under_any_name() {
        let key = ["-----BEGIN OPENSSH", "PRIVATE KEY-----"].join(" ");
        let token = format!("token = \"ghp_{}\"", "a1B2".repeat(9));
        assert!(looks_secret(b"notes.txt", key.as_bytes()) && looks_secret(b".env.example", token.as_bytes()));
        let wide: Vec<_> = token.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert!(looks_secret(b"deploy.ps1", &wide));
        for (prefix, rest) in [("sk-svcacct-", "a1B2".repeat(9)), ("hf_", "aB".repeat(17)), ("glpat-", "aB".repeat(10))]
        {
            assert!(looks_secret(b"notes.txt", format!("{prefix}{rest}").as_bytes()), "{prefix}");
        }
        assert!(!looks_secret(b"ca.pem", b"-----BEGIN CERTIFICATE-----"));
        assert!(!looks_secret(b"build.js", b"process.env.npm_package_dependencies_left_pad"));
    }
}
