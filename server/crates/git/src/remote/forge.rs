//! What a remote's URL says about the site that hosts it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{BranchName, Context, Repository, Result};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'/');

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Brand {
    GitHub,
    GitLab,
    Gitea,
    Bitbucket,
}

/// A project on a web site.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Site {
    /// `None` for a host whose name does not tell.
    pub brand: Option<Brand>,
    /// Such as `https://github.com`. It never holds credentials.
    pub origin: String,
    /// Such as `acme/shop`.
    pub project: String,
}

impl Site {
    /// `None` for a remote on this machine.
    fn parse(url: &str) -> Option<Self> {
        let url = gix::url::parse(url).ok()?;
        let host = url.host().filter(|_| url.scheme != gix::url::Scheme::File)?.to_lowercase();
        let origin = match (&url.scheme, url.port) {
            (gix::url::Scheme::Http | gix::url::Scheme::Https, port) => {
                format!("{}://{host}{}", url.scheme.as_str(), port.map(|port| format!(":{port}")).unwrap_or_default())
            }
            _ => format!("https://{}", web_host(&host)),
        };
        let brands = [
            ("github", Brand::GitHub),
            ("gitlab", Brand::GitLab),
            ("gitea", Brand::Gitea),
            ("forgejo", Brand::Gitea),
            ("codeberg.org", Brand::Gitea),
            ("bitbucket.org", Brand::Bitbucket),
        ];
        let brand = brands.into_iter().find(|(word, _)| host.contains(word)).map(|(_, brand)| brand);
        let path = url.path.to_string();
        let path = path.trim_matches('/');
        Some(Self { brand, origin, project: path.strip_suffix(".git").unwrap_or(path).to_owned() })
    }

    pub fn owner(&self) -> &str {
        self.project.split('/').next().unwrap_or_default()
    }
}

/// Sees through the usual ssh aliases, such as `github.com-work`, `github-work` and `ssh.github.com`.
fn web_host(ssh_host: &str) -> &str {
    let stands_for = |public: &&str| {
        let name = public.split('.').next().unwrap_or_default();
        ssh_host.starts_with(&format!("{public}-"))
            || ssh_host.ends_with(&format!("ssh.{public}"))
            || !ssh_host.contains('.') && ssh_host.contains(name)
    };
    ["github.com", "gitlab.com", "bitbucket.org"].into_iter().find(stands_for).unwrap_or(ssh_host)
}

/// Where a remote's pull requests live.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Forge {
    pub(super) site: Option<Site>,
    /// Another remote is another owner's project on the same site, so pull requests may cross between the two.
    pub(super) has_relatives: bool,
}

impl Repository {
    pub fn forge(&self, cx: &Context, remote: &str) -> Result<Forge> {
        let reader = self.reader(cx)?;
        let site_of = |remote: &str| -> Result<Option<Site>> {
            // `url.*.insteadOf` may expand a shorthand, or lead to a mirror that is no forge.
            let rewritten = cx.read(self.command_dir()).args(["remote", "get-url", "--push", "--", remote]).line()?;
            let urls = [rewritten].into_iter().chain(reader.config(&format!("remote.{remote}.url"))?);
            Ok(urls.filter_map(|url| Site::parse(&url)).min_by_key(|site| site.brand.is_none()))
        };
        let (site, mut has_relatives) = (site_of(remote)?, false);
        for other in reader.remotes()?.iter().filter(|other| *other != remote) {
            let pair = site.as_ref().zip(site_of(other)?);
            has_relatives |=
                pair.is_some_and(|(own, other)| own.origin == other.origin && own.owner() != other.owner());
        }
        Ok(Forge { site, has_relatives })
    }
}

impl Forge {
    pub fn is_on_the_web(&self) -> bool {
        self.site.is_some()
    }

    pub(super) fn brand(&self) -> Option<Brand> {
        self.site.as_ref()?.brand
    }

    /// The page for opening a pull request by hand: in the forge's known form, else as it said during the push.
    pub fn compare_url(&self, branch: &BranchName, base: Option<&BranchName>, said_on_push: &str) -> Option<String> {
        let Some(Site { brand: Some(brand), origin, project }) = &self.site else {
            return web_links(said_on_push.lines().filter(|line| line.starts_with("remote:"))).next();
        };
        let escape = |text: &str| utf8_percent_encode(text, ESCAPED).to_string();
        // With no base named, a fork's page offers the project that it was forked from.
        let base = base.filter(|_| !self.has_relatives).map(|base| escape(base.as_str()));
        let around_base =
            |before: &str, after: &str| base.as_ref().map_or(String::new(), |base| format!("{before}{base}{after}"));
        let branch = escape(branch.as_str());
        let page = match brand {
            Brand::GitHub => format!("compare/{}{branch}?expand=1", around_base("", "...")),
            Brand::Gitea => format!("compare/{}{branch}", around_base("", "...")),
            Brand::Bitbucket => format!("pull-requests/new?source={branch}{}", around_base("&dest=", "")),
            Brand::GitLab => {
                let target = around_base("&merge_request%5Btarget_branch%5D=", "");
                format!("-/merge_requests/new?merge_request%5Bsource_branch%5D={branch}{target}")
            }
        };
        Some(format!("{origin}/{}/{page}", escape(project)))
    }
}

/// The words that are web addresses. A client may open one, so no other scheme counts.
pub(super) fn web_links<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = String> {
    let words = lines.flat_map(|line| line.split(|letter: char| letter.is_whitespace() || letter.is_control()));
    words.filter(|word| word.starts_with("https://") || word.starts_with("http://")).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn compare(url: &str, branch: &str) -> Option<String> {
        let forge = Forge { site: Site::parse(url), has_relatives: false };
        forge.compare_url(&BranchName::new(branch).unwrap(), Some(&BranchName::new("main").unwrap()), "")
    }

    #[test]
    fn every_spelling_of_a_remote_gives_the_same_page() {
        for url in [
            "https://github.com/acme/shop",
            "https://me:secret@GitHub.com/acme/shop.git/",
            "git@github.com:acme/shop.git",
            "ssh://git@ssh.github.com:443/acme/shop.git",
            "git@github.com-work:acme/shop.git",
            "github-work:acme/shop",
        ] {
            let page = "https://github.com/acme/shop/compare/main...fix/%23a%26b?expand=1";
            assert_eq!(compare(url, "fix/#a&b").as_deref(), Some(page), "{url}");
        }
    }

    #[test]
    fn each_forge_has_its_own_form() {
        let gitlab = "http://gitlab.acme.test:8080/a/b/c/-/merge_requests/new\
                      ?merge_request%5Bsource_branch%5D=x&merge_request%5Btarget_branch%5D=main";
        for (url, page) in [
            ("http://gitlab.acme.test:8080/a/b/c.git", Some(gitlab)),
            ("git@github.company.test:a/b.git", Some("https://github.company.test/a/b/compare/main...x?expand=1")),
            ("git@codeberg.org:a/b.git", Some("https://codeberg.org/a/b/compare/main...x")),
            ("git@bitbucket.org:a/b.git", Some("https://bitbucket.org/a/b/pull-requests/new?source=x&dest=main")),
            ("git@git.acme.test:a/b.git", None),
            ("/srv/github/b.git", None),
        ] {
            assert_eq!(compare(url, "x").as_deref(), page, "{url}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_link_is_one_word_and_holds_no_password(start in "(https|ssh)://me:s3cret@", rest in "github.com/\\PC{0,20}") {
            let page = compare(&(start + &rest), "x").unwrap_or_default();
            prop_assert!(!page.contains("s3cret") && page.bytes().all(|byte| byte.is_ascii_graphic()), "{page}");
        }
    }
}
