import json
import shutil
import subprocess
import sys

import pytest
from valid_objects import CRD, MAIN

from lads._clients.cache import Cache, bundled
from lads._clients.network import free_port
from lads._knowledge.documents import MAX_BYTES, MAX_CHARACTERS, chunks, documents
from lads._knowledge.knowledge import Knowledge
from lads._kube.schemas import Schemas
from lads._values.errors import InputError, ServiceError

SCHEMAS = Schemas()
RUNBOOK = "# Zeppelin\n\n## Mooring\n\nWhen the zeppelin drifts, tighten the mooring winch.\n"


@pytest.fixture(scope="module")
def own_cache(cache, tmp_path_factory):
    """Shares the downloaded model and its vectors with the real cache, and has an index of its own."""
    Knowledge(cache, cache.root, SCHEMAS).similarities("a", ["b"])
    root = tmp_path_factory.mktemp("cache")
    for name in ("hub", "embeddings"):
        (root / name).symlink_to(cache.root / name)
    return Cache(root, offline=True)


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture
def knowledge(own_cache, data_dir):
    shutil.rmtree(data_dir / "knowledge", ignore_errors=True)
    return Knowledge(own_cache, data_dir, SCHEMAS)


@pytest.fixture
def runbooks(tmp_path):
    folder = tmp_path / "runbooks"
    folder.mkdir()
    (folder / "zeppelin.md").write_text(RUNBOOK)
    return folder


def counts(added):
    return added.new, added.changed, added.deleted, added.unchanged


def test_search_finds_by_meaning_and_by_keyword(knowledge):
    assert any("oomkilled" in hit.source for hit in knowledge.search("the app dies when it eats too much RAM", 2))
    assert knowledge.search("shareProcessNamespace", 1)[0].source.endswith("API: PodSpec.shareProcessNamespace")
    assert knowledge.search("volumeBindingMode", 1)[0].title == "StorageClass.volumeBindingMode"
    assert knowledge.search("banana smoothie", 3) == knowledge.search("  ", 3) == []


def test_a_field_needs_no_index_and_no_heavy_import(tmp_path):
    script = f"""
import sys, pathlib
from lads._clients.cache import Cache
from lads._knowledge.knowledge import Knowledge
from lads._kube.schemas import Schemas
folder = pathlib.Path(sys.argv[1])
print(Knowledge(Cache(folder, True), folder, Schemas()).field("apps/v1", "Deployment", {(*MAIN, "imagePullPolicy")}))
assert not {{"llama_index", "qdrant_client", "fastembed", "numpy"}} & sys.modules.keys()
"""
    printed = subprocess.run(
        [sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True
    ).stdout
    assert "Container.imagePullPolicy" in printed and "Always | IfNotPresent | Never" in printed


def test_a_field_of_a_crd_is_cited_as_such(tmp_path):
    knowledge = Knowledge(Cache(tmp_path), tmp_path, SCHEMAS.with_crds([CRD]))
    passage = knowledge.field("example.com/v1", "Widget", ("spec", "size"))
    assert (passage.source, passage.text) == ("CRD example.com/v1: Widget.size", "(integer) How large it is.")
    assert knowledge.field("example.com/v1", "Widget", ("spec", "nothing")) is None


def test_adding_follows_new_changed_and_deleted_files(knowledge, runbooks):
    (runbooks / "gondola.txt").write_text("The gondola hatch sticks in winter.")
    (runbooks / "ballast.rst").write_text("Ballast\n=======\n\nDrop the sandbags.\n")
    assert counts(knowledge.add(runbooks)) == (3, 0, 0, 0)
    assert knowledge.search("gondola hatch", 1)[0].source == "runbooks/gondola.txt"

    (runbooks / "gondola.txt").unlink()
    (runbooks / "zeppelin.md").write_text(RUNBOOK.replace("winch", "capstan"))
    assert counts(knowledge.add(f"{runbooks}/../runbooks/")) == (0, 1, 1, 1)
    hits = knowledge.search("zeppelin winch gondola hatch", 10)
    assert (hits[0].source, hits[0].title) == ("runbooks/zeppelin.md#mooring", "Zeppelin > Mooring")
    assert not any("winch" in hit.text or "gondola" in hit.text for hit in hits)


def test_a_git_repository_is_added(knowledge, runbooks, own_cache):
    git = ["git", "-C", runbooks, "-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add"]):
        subprocess.run([*git, *arguments], check=True)
    assert counts(knowledge.add(runbooks.as_uri())) == (1, 0, 0, 0)
    assert counts(knowledge.add(runbooks.as_uri() + "/")) == (0, 0, 0, 1)
    assert not any(own_cache.folder("scratch").iterdir())


def test_a_failed_clone_hides_its_credentials(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    said = []
    url = f"http://someone:t0ken-value@127.0.0.1:{free_port()}/docs.git"
    with pytest.raises(ServiceError, match="could not clone") as failure:
        Knowledge(Cache(tmp_path, progress=said.append), tmp_path, SCHEMAS).add(url)
    assert "t0ken" not in f"{failure.value} {said}"
    with pytest.raises(InputError, match="--offline"):
        Knowledge(Cache(tmp_path, offline=True), tmp_path, SCHEMAS).add(url)


def test_secrets_in_a_runbook_are_not_stored(knowledge, runbooks, own_cache, data_dir):
    (runbooks / "zeppelin.md").write_text(RUNBOOK + "\nConnect to postgres://pilot:Xk29vLq7Zr41@hangar/logs first.\n")
    knowledge.add(runbooks)
    assert "pilot:[redacted]@hangar" in knowledge.search("zeppelin mooring", 1)[0].text
    stored = [file for root in (data_dir, own_cache.root) for file in root.rglob("*") if file.is_file()]
    assert stored and not any(b"Xk29vLq7Zr41" in file.read_bytes() for file in stored)


@pytest.mark.parametrize("source", ["", "nowhere", "--upload-pack=x", "empty", "empty/picture.png"])
def test_a_source_with_no_documents_is_bad_input(knowledge, tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    (tmp_path / "empty" / "picture.png").touch()
    with pytest.raises(InputError, match=r"is not a file|holds no document"):
        knowledge.add(source)


def test_a_damaged_index_is_built_again_with_what_was_added(knowledge, runbooks, own_cache):
    knowledge.add(runbooks)
    shutil.rmtree(runbooks)
    (storage,) = (own_cache.root / "index").rglob("*.sqlite")
    storage.write_bytes(b"not a database" * 100)
    assert knowledge.search("zeppelin", 1)[0].source == "runbooks/zeppelin.md#mooring"


def test_a_damaged_record_is_named_and_mended_by_adding_again(knowledge, runbooks, data_dir):
    knowledge.add(runbooks)
    (record,) = (data_dir / "knowledge").iterdir()
    record.write_text(record.read_text()[:50])
    with pytest.raises(ServiceError, match=f"{record.name} is damaged"):
        knowledge.search("zeppelin", 1)
    assert counts(knowledge.add(runbooks)) == (1, 0, 0, 0)

    record.write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="Upgrade lads"):
        knowledge.add(runbooks)
    assert json.loads(record.read_text()) == {"format": 2}


def test_two_processes_search_at_once(knowledge, runbooks, own_cache, data_dir):
    knowledge.add(runbooks)
    script = """
import sys, pathlib
from lads._clients.cache import Cache
from lads._knowledge.knowledge import Knowledge
from lads._kube.schemas import Schemas
knowledge = Knowledge(Cache(pathlib.Path(sys.argv[1]), True, print), pathlib.Path(sys.argv[2]), Schemas())
for _ in range(3):
    print(knowledge.search("zeppelin", 1)[0].title)
"""
    argv = [sys.executable, "-c", script, own_cache.root, data_dir]
    runs = [subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) for _ in range(2)]
    assert [run.communicate()[0] for run in runs] == ["Zeppelin > Mooring\n" * 3] * 2


def test_a_server_that_is_down_is_a_service_error(own_cache, data_dir, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(ServiceError, match=f"Qdrant server at {url}"):
        Knowledge(own_cache, data_dir, SCHEMAS, url).search("probe", 1)
    with pytest.raises(InputError, match="http://"):
        Knowledge(own_cache, data_dir, SCHEMAS, "qdrant").search("probe", 1)


def test_offline_forbids_the_model_download(tmp_path):
    with pytest.raises(ServiceError, match="--offline"):
        Knowledge(Cache(tmp_path, offline=True), tmp_path, SCHEMAS).similarities("a", ["b"])


def test_similarities_survive_a_damaged_cache(own_cache, tmp_path):
    (tmp_path / "hub").symlink_to(own_cache.root / "hub")
    knowledge = Knowledge(Cache(tmp_path, offline=True), tmp_path, SCHEMAS)
    texts = ["the image tag does not exist", "the container ran out of memory", "killed for using too much RAM"]
    first = knowledge.similarities(texts[2], texts)
    assert first[0] < first[1] < first[2] == pytest.approx(1, abs=0.02)
    (shelf,) = (tmp_path / "embeddings").iterdir()
    shelf.write_bytes(b"not a database" * 100)
    assert knowledge.similarities(texts[2], texts) == pytest.approx(first)


def test_hugo_markdown_is_cut_by_heading():
    page = """---
title: "Airships"
weight: 3
---
<!-- overview -->
A {{< glossary_tooltip text="Pod" term_id="pod" >}} can [fly](/docs/flying/).

## Take-off {#up}
{{< note >}}Mind the mast.{{< /note >}}
```sh
# not a heading
```
### Ballast
Drop it.

Landing
-------
Slowly.

## {{% heading "whatsnext" %}}
* Links
"""
    assert [(each.source, each.title, each.text) for each in chunks("a.md", page)] == [
        ("a.md", "Airships", "A Pod can fly."),
        ("a.md#up", "Airships > Take-off", "Note:Mind the mast.\n```sh\n# not a heading\n```"),
        ("a.md#ballast", "Airships > Take-off > Ballast", "Drop it."),
        ("a.md#landing", "Airships > Landing", "Slowly."),
    ]


@pytest.mark.parametrize(
    ("opening", "name"), [("highlight yaml", "highlight"), ('tab name="A" codelang="yaml"', "tab")]
)
def test_a_comment_in_a_code_shortcode_is_no_heading(opening, name):
    page = "# Top\n{{< " + opening + " >}}\n# comment\n{{< /" + name + " >}}\n"
    assert [(each.title, each.text) for each in chunks("a.md", page)] == [("Top", "```\n# comment\n```")]


def test_rst_is_cut_by_heading():
    page = ".. _top:\n\n=====\nShips\n=====\n\nSee :doc:`masts <m>`.\n\nCrew\n~~~~\n\n# Two.\n"
    assert [(each.title, each.text) for each in chunks("a.rst", page)] == [
        ("Ships", "See masts."),
        ("Ships > Crew", "# Two."),
    ]


def test_a_long_section_is_cut_and_loses_no_word():
    words = [f"word{number}" for number in range(2000)]
    parts = [each.text for each in chunks("a.md", "# Long\n" + " ".join(words))]
    assert max(map(len, parts)) <= MAX_CHARACTERS and " ".join(parts).split() == words


def test_files_are_read_as_people_save_them(runbooks, tmp_path):
    (runbooks / "bom.MD").write_bytes(RUNBOOK.replace("\n", "\r\n").encode("utf-8-sig"))
    (runbooks / "wide.md").write_bytes(RUNBOOK.encode("utf-16"))
    (runbooks / "binary.txt").write_bytes(b"\0\1\2")
    (runbooks / "huge.txt").write_bytes(b"a" * (MAX_BYTES + 1))
    (tmp_path / "outside.md").write_text("private")
    (runbooks / "link.md").symlink_to(tmp_path / "outside.md")
    readable, skipped = ("bom.MD", "wide.md", "zeppelin.md"), ("binary.txt", "huge.txt", "link.md")
    assert dict(documents(runbooks)) == dict.fromkeys(readable, RUNBOOK) | dict.fromkeys(skipped)


def test_the_bundled_notes_are_short():
    notes = [note for name, text in documents(bundled("knowledge") / "notes") for note in chunks(name, text)]
    assert len(notes) >= 30
    assert [note.title for note in notes if not 40 <= len(note.text.split()) <= 70] == []
