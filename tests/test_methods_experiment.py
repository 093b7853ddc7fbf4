import json

import pytest

import glove_jax
from experiments import frontier, methods
from experiments.frontier import OURS, Point


@pytest.mark.gensim
def test_rows_are_added_in_stages_and_never_run_twice(tmp_path, monkeypatch, capsys, corpus, pairs, saved):
    monkeypatch.setattr(methods, "compile_kernels", lambda: None)
    work, rare = tmp_path / "work", saved(pairs.read_text() + "a0 unseen 1\n", "rare.txt")
    flags = "--analogies", saved("a0 a1 b0 b1\n"), "--similarity", rare, "--every-pair", rare

    def table(*rows, dim=4):
        methods.main(list(map(str, [corpus, "--out", work, "--dim", dim, *flags, "--methods", *rows])))
        return capsys.readouterr().out.splitlines()

    first = table("svd-l")
    scores = [glove_jax.evaluate(work / "svd-l/run", similarity=rare, missing=m) for m in ("skip", "fail")]
    assert first[1].split()[-2:] == [f"{100 * found.similarity[0].spearman:.1f}" for found in scores]
    kept = (work / "svd-l/row.json").read_text()
    assert json.loads(kept)["cpu_seconds"] > 0.1

    (work / "cbow_epochs_2/run").mkdir(parents=True)  # as if it had been stopped
    (work / "cbow_epochs_2/run/config.json").write_text("{")
    assert [line.split()[0] for line in table("svd-l", "cbow --epochs 2")[1:3]] == ["cbow", "svd-l"]
    assert len(glove_jax.Run.load(work / "cbow_epochs_2/run").metrics) == 2
    assert (work / "svd-l/row.json").read_text() == kept and (work / "scores.png").exists()
    with pytest.raises(SystemExit):
        table(dim=5)


def test_the_verdict_names_the_time_from_which_no_peer_is_above_ours():
    ours = [Point(OURS, 10, 30), Point(OURS, 40, 50), Point(OURS, 90, 45)]
    for peers, verdict in [
        ([(20, 25), (100, 49)], "no peer is above ours at any time"),
        ([(5, 10), (100, 49)], "peer has 10.0 at 5 s; from 10 s on, no peer is above ours"),
        ([(5, 10), (20, 35), (100, 49)], "peer has 35.0 at 20 s; from 40 s on, no peer is above ours"),
        ([(500, 51)], "peer has 51.0 at 500 s; we never pass it"),
    ]:
        assert frontier.verdict(ours + [Point("peer", *peer) for peer in peers], "s") == verdict
