use std::fs;
use std::path::Path;
use std::process::Command;

use gpusweep_workload::{PublishedFile, PublishedSet};

use crate::common::{Ran, Scratch, reference};
use crate::server::{Reply, Server};

const MURI: &str = "/pkusys/Muri/4e69a78ce75f629a5a00abd48150a1860b341ce6/simulator/trace-data/";

fn fetch(scratch: &Scratch, name: &str, server: &Server) -> Ran {
    fetch_command(scratch, name, server).output().unwrap().into()
}

fn fetch_command(scratch: &Scratch, name: &str, server: &Server) -> Command {
    direct(scratch, &["fetch", name], server)
}

fn direct(scratch: &Scratch, args: &[&str], server: &Server) -> Command {
    let mut command = scratch.command(args);
    command.args(["--mirror", &server.url]);
    // A proxy would take the request away from loopback.
    for name in ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY"] {
        command.env_remove(name).env_remove(name.to_lowercase());
    }
    command
}

fn listing(scratch: &Scratch, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(scratch.path(folder)).unwrap();
    let mut names: Vec<String> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn muri_file(path: &str) -> Vec<u8> {
    fs::read(reference("traces/muri").join(path.strip_prefix(MURI).unwrap())).unwrap()
}

/// One application's file as Pollux's authors have it, taken out of the merged tables in `folder`.
fn unmerged(folder: &Path, path: &str) -> String {
    let (start, name) = path.rsplit_once('/').unwrap();
    let application = start.rsplit_once('/').unwrap().1;
    let table = |name: &str, key: &str| -> Vec<String> {
        let text = fs::read_to_string(folder.join(name)).unwrap();
        let rows = text.lines().filter_map(|line| line.strip_prefix(key));
        rows.map(str::to_owned).collect()
    };
    let key = format!("{application},");
    let Some(batch) = name.strip_prefix("validation-").and_then(|it| it.strip_suffix(".csv"))
    else {
        return [table(name, "application,"), table(name, &key)].concat().join("\n");
    };
    let mut text = "epoch,iteration,grad_sqr,grad_var,progress\n".to_owned();
    let statistics = table("statistics.csv", &format!("{key}{batch},"));
    for (row, end) in statistics.iter().zip(table("epochs.csv", &key)) {
        // An epoch ends at the least progress of any batch size.
        let progress = if ["12", "24", "128"].contains(&batch) {
            "1e12"
        } else {
            end.split_once(',').unwrap().1
        };
        text += &format!("{row},{progress}\n");
    }
    text
}

#[test]
fn lists_the_sets_and_suggests_a_name() {
    let scratch = Scratch::new();
    scratch.ok(&["fetch"]).prints("muri ").prints("gavel ");
    let server = Server::start(|_| Reply::NotFound);
    fetch(&scratch, "mury", &server).exits(2).says("muri");
    assert_eq!(server.requests(), [""; 0]);
}

#[test]
fn a_failure_says_what_to_put_where_and_leaves_nothing() {
    type Failure = (fn(&str) -> Reply, &'static str);
    let failures: [Failure; 4] = [
        (|_| Reply::HangUp, "cannot download"),
        (|_| Reply::NotFound, "404"),
        (|_| Reply::Half(vec![b'x'; 100]), "cannot download"),
        (|_| Reply::Body(b"<html>Sign in</html>".into()), "not the pinned"),
    ];
    for (reply, cause) in failures {
        let (scratch, server) = (Scratch::new(), Server::start(reply));
        (fetch(&scratch, "muri", &server).exits(1).says(cause))
            .says(scratch.path("data/muri").to_str().unwrap())
            .says(&format!("trace4_pr.csv from {}{MURI}trace4_pr.csv", server.url));
        fetch(&scratch, "itp", &server).exits(1).says("cluster10.csv unpacked from");
        assert_eq!(listing(&scratch, "."), [""; 0]);
    }
}

#[test]
fn a_sites_own_authority_is_trusted_once_the_system_names_it() {
    let scratch = Scratch::new();
    let certify = |name: &str, extra: &str| {
        let args = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
             -subj /CN={name} -keyout {name}.key -out {name}.pem {extra}"
        );
        let mut openssl = Command::new("openssl");
        openssl.args(args.split_whitespace()).current_dir(scratch.root());
        Ran::from(openssl.output().expect("this test needs `openssl`")).exits(0);
    };
    certify("site", "");
    certify("other", "");
    certify(
        "mirror",
        "-CA site.pem -CAkey site.key -addext subjectAltName=IP:127.0.0.1 \
         -addext basicConstraints=critical,CA:FALSE",
    );
    scratch.write("roots/0a1b2c3d.0", scratch.read("site.pem"));
    let server =
        Server::start_tls(&scratch.path("mirror.pem"), &scratch.path("mirror.key"), |_| {
            Reply::Body(b"another file".into())
        });
    let fetch_trusting = |variable: &str, roots: &str| {
        let mut command = fetch_command(&scratch, "muri", &server);
        command.env_remove("SSL_CERT_FILE").env_remove("SSL_CERT_DIR").env(variable, roots);
        Ran::from(command.output().unwrap()).exits(1)
    };
    fetch_trusting("SSL_CERT_FILE", "other.pem").says("UnknownIssuer");
    assert_eq!(server.requests(), [""; 0]);
    // The body has arrived if its hash is what fails.
    fetch_trusting("SSL_CERT_FILE", "site.pem").says("not the pinned");
    fetch_trusting("SSL_CERT_DIR", "roots").says("not the pinned");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_file_with_other_content_is_never_replaced() {
    let (scratch, server) = (Scratch::new(), Server::start(|_| Reply::NotFound));
    scratch.write("data/muri/trace1.csv", "my own edits");
    fetch(&scratch, "muri", &server)
        .exits(1)
        .says("trace1.csv has the hash")
        .says("move or delete");
    assert_eq!(scratch.read_text("data/muri/trace1.csv"), "my own edits");
    assert_eq!(server.requests(), [""; 0]);
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn downloads_only_what_is_missing() {
    let (scratch, server) = (Scratch::new(), Server::start(|path| Reply::Body(muri_file(path))));
    fetch(&scratch, "muri", &server).exits(0).prints("data/muri");
    assert_eq!((listing(&scratch, "data/muri").len(), server.requests().len()), (12, 12));
    assert_eq!(scratch.ok(&["trace", "muri/trace2.csv", "--json"]).json()["jobs"], 5755);

    fetch(&scratch, "muri", &server).exits(0).says("0 downloaded");
    fs::remove_file(scratch.path("data/muri/trace3.csv")).unwrap();
    fetch(&scratch, "muri", &server).exits(0).says("1 downloaded");
    assert_eq!(server.requests()[12..], [format!("{MURI}trace3.csv")]);
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn one_wrong_byte_in_the_last_file_leaves_nothing() {
    let server = Server::start(|path| {
        let mut body = muri_file(path);
        body[500] ^= u8::from(path.ends_with("trace4_pr.csv"));
        Reply::Body(body)
    });
    let scratch = Scratch::new();
    fetch(&scratch, "muri", &server).exits(1).says("not the pinned");
    assert_eq!((server.requests().len(), listing(&scratch, ".").len()), (12, 0));
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn every_set_arrives_as_the_reference_has_it() {
    for set in PublishedSet::ALL {
        let folder = reference("traces").join(set.name);
        let served = folder.clone();
        let server = Server::start(move |path| {
            let files = set.files();
            let is_source =
                |file: &&PublishedFile| file.paths().iter().any(|own| path.ends_with(own));
            let file = files.iter().find(is_source).unwrap();
            Reply::Body(if file.is_merged() {
                unmerged(&served, path).into()
            } else if file.is_archived() {
                let mut tar = Command::new("tar");
                tar.args(["-czf", "-"]).args(files.iter().map(|file| &file.name));
                tar.current_dir(&served).output().unwrap().stdout
            } else {
                fs::read(served.join(&file.name)).unwrap()
            })
        });
        let scratch = Scratch::new();
        fetch(&scratch, set.name, &server).exits(0);
        for name in set.files().into_iter().map(|file| file.name) {
            let fetched = scratch.read(&format!("data/{}/{name}", set.name));
            assert!(fetched == fs::read(folder.join(&name)).unwrap(), "{name}");
        }
        let mut requests = server.requests();
        requests.dedup();
        assert_eq!(requests, server.requests(), "an archive is downloaded once");
    }
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn a_paper_fetches_the_sets_that_its_specs_name() {
    let (scratch, server) = (Scratch::new(), Server::start(|path| Reply::Body(muri_file(path))));
    scratch.write("study/one.toml", "base.workload.trace = 'muri/trace3.csv'");
    scratch.write("study/published.csv", "spec,jobs,tolerance\none.toml,992,0\n");
    let paper = direct(&scratch, &["paper", "--quick", "--fetch"], &server).output().unwrap();
    Ran::from(paper).exits(0).says("muri: 12 downloaded").says("1 of 1 rows met");
}
