//! Keeps web pages out. The services run any script that they are sent, and a page in the user's
//! browser can reach loopback.

use std::net::IpAddr;

#[derive(clap::Args)]
pub struct Gate {
    /// Accept requests from pages of this web origin, such as http://localhost:3000
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// Accept requests that call this machine by this name; localhost and addresses always pass
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
}

impl Gate {
    pub fn lists(&self, origin: &str) -> bool {
        self.allow_origin.iter().any(|allowed| allowed.trim_end_matches('/').eq_ignore_ascii_case(origin))
    }

    /// Why a request with these headers is refused, if it is.
    pub fn objection<'a>(&self, header: impl Fn(&'static str) -> Option<&'a str>) -> Option<String> {
        let host = header("Host").unwrap_or("localhost");
        let name = host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or(host, |(name, _)| name);
        // A page can have its own name resolve to this machine, and is then of the same origin.
        let mut known = self.allow_host.iter().map(String::as_str).chain(["localhost"]);
        if name.trim_matches(['[', ']']).parse::<IpAddr>().is_err()
            && !known.any(|k| k.eq_ignore_ascii_case(name))
        {
            return Some(format!("requests for the host {name} are refused; see --allow-host"));
        }
        let is_foreign = match header("Origin") {
            Some(origin) => !self.lists(origin) && !origin.eq_ignore_ascii_case(&format!("http://{host}")),
            // Images and links carry no origin.
            None => matches!(header("Sec-Fetch-Site"), Some("cross-site" | "same-site")),
        };
        is_foreign.then(|| "requests from other web origins are refused; see --allow-origin".into())
    }
}
