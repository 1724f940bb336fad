"""`figflow push`, to bare repositories on this disk."""

import pytest

import repositories
from figflow.commands import push
from figflow.publish.versions import remote
from repositories import Shared, git, snapshot
from tiny_paper import figflow

OURS = ["figflow-files.json", "jct.pdf", "numbers.tex", "sizes.pdf", "summary.tex"]


@pytest.fixture
def shared(full, tmp_path, monkeypatch):
    repositories.isolate(monkeypatch)
    monkeypatch.setattr(push.subprocess, "call", lambda command: full.make() and 0)
    shared = Shared(tmp_path)
    git(repositories.start(full.folder), "remote", "add", "overleaf", "../shared.git")
    return shared


def test_only_figflows_files_change_and_a_coauthor_loses_nothing(full, shared, capsys, monkeypatch):
    def run(*options):
        return figflow(full.folder, capsys, "push", "overleaf", *options)

    shared.write("figures/logo.pdf", "theirs")
    git(full.folder, "add", "paper.yaml")
    before = snapshot(full.folder, "build", "figures")
    status, printed = run("--dry-run")
    assert status == 0 and "add    figures/jct.pdf" in printed
    assert shared.files() == ["figures/logo.pdf"]

    # The coauthor's commit arrives between our commit and our push.
    commit, arrivals = remote.Clone._commit, ["Late"]

    def overtaken(*arguments):
        if arrivals:
            shared.write("main.tex", arrivals.pop())
        return commit(*arguments)

    monkeypatch.setattr(remote.Clone, "_commit", overtaken)
    assert run()[0] == 0
    assert shared.authors() == ["Author", "Coauthor", "Coauthor"]
    assert shared.files() == sorted([*(f"figures/{n}" for n in [*OURS, "logo.pdf"]), "main.tex"])
    assert shared.read("figures/jct.pdf") == (full / "figures/jct.pdf").read_bytes()
    assert run() == (0, "overleaf is up to date\n")
    assert snapshot(full.folder, "build", "figures") == before

    shared.write("figures/numbers.tex", r"\newcommand{\speedup}{9}")
    full.edit("data/jobs.csv", "fifo,6", "fifo,9")
    full.edit("paper.yaml", "  sizes: {kind: cdf, data: sizes, x: size_bytes}\n", "")
    status, printed = run()
    assert status == 1 and "figures/numbers.tex was edited by Coauthor" in printed
    assert shared.authors()[0] == "Coauthor"

    shared.write("figures/numbers.tex", None)
    status, printed = run()
    assert "remove figures/sizes.pdf" in printed and "update figures/jct.pdf" in printed
    assert b"{2.67}" in shared.read("figures/numbers.tex")  # 4 s / 1.5 s
    assert "figures/sizes.pdf" not in shared.files()
    assert (shared.read("figures/logo.pdf"), shared.read("main.tex")) == (b"theirs", b"Late")


def test_refusals_and_an_empty_remote(full, shared, capsys, monkeypatch):
    def refusal(*words):
        status, printed = figflow(full.folder, capsys, "push", *words)
        assert status == 1
        return printed

    assert figflow(full.folder, capsys, "push", str(shared.path), "--folder", ".")[0] == 0
    assert shared.files() == OURS
    shared.write("figures/jct.pdf", "uploaded by hand")
    assert "figures/jct.pdf is not figflow's" in refusal("overleaf")
    assert "git says" in refusal("overleaf", "--folder", "figures/jct.pdf")
    assert "inside the remote" in refusal("overleaf", "--folder", "../x")
    assert "Give --branch: master" in refusal("overleaf", "--branch", "main")
    assert "The remotes here are: overleaf" in refusal("overlef")
    (hook := shared.path / "hooks/pre-receive").write_text("#!/bin/sh\necho closed; exit 1\n")
    hook.chmod(0o755)
    assert "closed" in refusal("overleaf", "--folder", "plots")
    hook.unlink()
    monkeypatch.setattr(push.subprocess, "call", lambda command: 1)
    assert "nothing was pushed" in refusal("overleaf", "--folder", "plots")
    assert shared.authors() == ["Coauthor", "Author"]
    assert remote.shown("at https://git:secret@example.org/x") == "at https://example.org/x"
