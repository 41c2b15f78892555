"""Labels, batches, saved files, and text that must stay text."""

import csv
import io
import json
import os
import pty
import signal
import subprocess

import numpy as np
import pytest
from support import Graph
from support.paths import BUILD_DIR

SCORES = np.array([[0.2, 0.7, 0.1]], "float32")
HOSTILE = '=cmd|"a",b;\x1b[2J\x9b\u202e'


@pytest.fixture
def classify(echo, save):
    """The arguments that run a classifier whose ranking is 1, 0, 2."""
    return ["run", echo("float32", [1, 3]), save(SCORES)]


@pytest.mark.parametrize(
    "contents",
    [
        "cat\ncafé, au lait\nowl\n".encode(),
        "cat\r\ncafé, au lait\r\nowl\r\n\r\n\r\n".encode("utf-8-sig"),
        "cat\rcafé, au lait\rowl".encode(),
        "cat\r\ncafé, au lait\r\nowl\r\n".encode("utf-16"),
        "\n cat \n\ncafé, au lait\t\nowl\n".encode(),
        "cat\ncafé, au lait\nowl\n\nA closing remark.\n".encode(),
        'cat\n"café, au lait"\nowl\n'.encode(),
        "0 cat\n1 café, au lait\n2 owl\n".encode(),
        "2: owl\n0: cat\n1:café, au lait\n".encode(),
        '0,cat\n1,"café, au lait"\n2,owl\n'.encode(),
        '"0";"cat";\n;;\n"1";"café, au lait";\n"2";"owl";\n'.encode(),
        '0.0,cat\n1.0,"café, au lait"\n2.0,owl\n'.encode(),
        "0.0e+00 cat\n1.0e+00 café, au lait\n2.0E+00 owl\n".encode(),
        "0,00;cat\n1,00;café, au lait\n2,00;owl\n".encode(),
        '"0,0",cat\n"1,0","café, au lait"\n"2,0",owl\n'.encode(),
        "0\xa0cat\n1 café,\xa0au lait\n2 owl\n".encode(),
        "  0.  cat\n  1.  café, au lait\n  2.  owl\n".encode(),
    ],
)
def test_label_files_as_people_save_them(classify, save, report, contents):
    top = report(*classify, "--labels", save(contents))["outputs"][0]["top"]
    assert [entry["label"] for entry in top] == ["café, au lait", "cat", "owl"]


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (b"1 euro\n2 euro\n5 euro\n", ["2 euro", "1 euro", "5 euro"]),
        (b"0\n1\n2\n", ["1", "0", "2"]),
        (b"0,0\n1,10\n2,20\n", ["10", "0", "20"]),
        (b"0.5 l\n1.0 l\n2.0 l\n", ["1.0 l", "0.5 l", "2.0 l"]),
        (b"0 cat\n2 owl\n", [None, "cat", "owl"]),
        (b"cat\n\nowl\n", [None, "cat", "owl"]),
    ],
)
def test_numbers_and_gaps_in_labels(classify, save, report, contents, expected):
    top = report(*classify, "--labels", save(contents))["outputs"][0]["top"]
    assert [entry["label"] for entry in top] == expected


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"cat\nowl\n", 'names 2 classes, but the model has 3; if class 0 is "background"'),
        (b"name\ncat\ndog\nowl\n", "if the first line is a title"),
        (b"1 cat\n3 owl\n", "numbers run from 1 to 3"),
        (b"cat\ncaf\xe9\nowl\n", "line 2 is not UTF-8"),
        (b"\n\n", "no names"),
    ],
)
def test_labels_that_could_mislead_are_refused(classify, save, refused, contents, message):
    assert message in refused(*classify, "--labels", save(contents))


def test_text_lists_the_best_first(classify, save, twite_command):
    output = twite_command(
        *classify, "--labels", save("猫\nhound\nowl".encode()), "--top", 2
    ).stdout
    assert output == "hound  0.700  class 1\n猫     0.200  class 0\n"


def test_other_outputs_are_summarised(echo, save, twite_command):
    values = np.full((1, 10, 10), -1, "float32")
    values[0, 3, 7], values[0, 0, 0] = 98, np.nan
    output = twite_command("run", echo("float32", [1, 10, 10]), save(values)).stdout
    assert "min -1, mean 0, max 98 at [0,3,7]; 1 are NaN or infinite" in output


def test_small_outputs_are_shown_in_rows(echo, save, twite_command):
    values = save(np.array([[[1, -2.5], [30, 4]]]))
    output = twite_command("run", echo("float32", [1, 2, 2]), values).stdout
    assert output == "y  float32[1,2,2]\n   1  -2.5\n  30     4\n"


def test_each_run_starts_afresh_unless_state_is_kept(save, twite_command):
    g = Graph()
    variable = g.op("VAR_HANDLE", dtype="resource", shape=[], shared_name="total")
    total = g.op("READ_VARIABLE", variable, dtype="float32", shape=[1])
    total = g.op("ADD", total, g.input("float32", [1]))
    g.op("ASSIGN_VARIABLE", variable, total, outputs=[])
    run = ["run", save(g.output(total)), save(np.float32([1, 2, 4]).tobytes()), "--stacked"]
    for flags, expected in [([], ["1", "2", "4"]), (["--keep-state"], ["1", "3", "7"])]:
        rows = csv.DictReader(io.StringIO(twite_command(*run, "--csv", *flags).stdout))
        assert [row["value"] for row in rows] == expected


def test_labels_stay_text(classify, save, twite_command, report):
    arguments = [*classify, "--labels", save(f"cat\n{HOSTILE}\nowl".encode())]
    shown = r'=cmd|"a",b;\x1b[2J\u009b\u202e'
    assert twite_command(*arguments).stdout.startswith(shown)
    assert twite_command(*arguments, "--json").stdout.isascii()
    assert report(*arguments)["outputs"][0]["top"][0]["label"] == HOSTILE
    rows = list(csv.DictReader(io.StringIO(twite_command(*arguments, "--csv").stdout)))
    assert [row["label"] for row in rows] == ["'" + shown, "cat", "owl"]


@pytest.mark.parametrize("name", [HOSTILE + "\nline", b"\xff\x1b\xe2\x82"])
def test_tensor_names_stay_text(echo, save, twite_command, report, name):
    model = echo("float32", [1], name=name)
    for arguments in (["run", model, "--zeros"], ["inspect", model, "--nodes"]):
        lines = twite_command(*arguments).stdout.split("\n")
        assert all(line.isprintable() and not line.startswith("line") for line in lines)
        expected = name if isinstance(name, str) else name.decode(errors="replace")
        assert report(*arguments)["outputs"][0]["name"] == expected


def test_names_stay_text_in_every_command_and_error(save, twite_command, refused):
    name = HOSTILE + "\nline"
    g = Graph(name)
    x = g.input("float32", [1, 2], name=name)
    y = g.op("FULLY_CONNECTED", x, np.ones((2, 2), "float32"), shape=[1, 2])
    y.table.name = g.model.description = name + "2"
    g.output(y).signature(name, {name: x}, {name: y})
    model, good = save(g, "mö del.TFLITE"), save(np.ones((1, 2), "float32"), "IN PUT.NPY")
    commands = [["check"], ["bench", "--profile", "--seconds", 0.01], ["compare", model, good]]
    texts = [twite_command(command, model, *rest).stdout for command, *rest in commands]
    mistakes = [[], [save(np.ones((1, 3), "float32"))], [f"other={good}"], ["--signature", "z"]]
    texts += [refused("run", model, *arguments) for arguments in mistakes]
    for line in "".join(texts).split("\n"):
        assert line.isprintable()
        assert not line.strip().startswith("line")


@pytest.mark.parametrize(
    ("name", "file"),
    [("../../up", "_.._.._up"), ("a/b:0", "a_b_0"), ("é\x1b", "é_"), ("n" * 999, "n" * 120)],
)
def test_saved_files_stay_in_their_folder(echo, twite_command, tmp_path, name, file):
    twite_command("run", echo("float32", [1], name=name), "--zeros", "--save", tmp_path / "a/b")
    assert os.listdir(tmp_path / "a/b") == [file + ".npy"]


def test_outputs_with_like_names_get_files_of_their_own(save, twite_command, tmp_path):
    g = Graph()
    g.output(*[g.input("int8", [1], name=name) for name in ["a/b", "a_b-2", "A:B"]])
    twite_command("run", save(g), save(b"1"), save(b"2"), save(b"3"), "--save", tmp_path / "out")
    saved = {path.stem: np.load(path).tobytes() for path in (tmp_path / "out").iterdir()}
    assert saved == {"a_b": b"1", "a_b-2": b"2", "A_B-3": b"3"}


def test_a_failed_save_leaves_the_old_file(echo, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/y.npy").write_bytes(b"old")
    command = [BUILD_DIR / "bin/twite", "run", echo("float32", [9999]), "--zeros", "--save", "out"]
    small_disk = ["sh", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "sh"]
    process = subprocess.run([*small_disk, *command], cwd=tmp_path, capture_output=True, text=True)
    assert (process.returncode, "cannot write 'out/y.npy'" in process.stderr) == (3, True)
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == {
        "y.npy": b"old"
    }


@pytest.fixture
def folder(save, tmp_path):
    save(SCORES, "in/a.npy")
    save(b"damaged", "in/b.npy")
    save(SCORES[:, ::-1] * np.float32([7, 0, 1]), "in/deeper/a.npy")
    for ignored in ["in/.hidden/c.npy", "in/._a.npy", "in/README.txt"]:
        save(b"", ignored)
    return tmp_path / "in"


def test_a_folder_gives_json_lines_and_survives_a_bad_file(echo, folder, twite_command, tmp_path):
    arguments = ["run", echo("float32", [1, 3]), folder, "--json", "--save", tmp_path / "out"]
    process = twite_command(*arguments, exit_code=3)
    first, second, third = map(json.loads, process.stdout.splitlines())
    assert (first["input"], first["outputs"][0]["top"][0]["index"]) == (str(folder / "a.npy"), 1)
    assert second["error"]["code"] == "file"
    assert third["outputs"][0]["top"][0]["index"] == 0
    assert "\r" not in process.stderr
    assert sorted(os.listdir(tmp_path / "out")) == ["a.npy", "deeper_a.npy"]
    assert np.array_equal(np.load(tmp_path / "out/a.npy/y.npy"), SCORES)


def test_several_files_give_csv(echo, folder, twite_command):
    files = [folder / "a.npy", folder / "b.npy", folder / "deeper/a.npy"]
    process = twite_command("run", echo("float32", [1, 3]), *files, "--csv", "--top=1", exit_code=3)
    rows = csv.DictReader(io.StringIO(process.stdout))
    assert [(row["input"], row["kind"], row["index"]) for row in rows] == [
        (str(files[0]), "class", "1"),
        (str(files[1]), "error", ""),
        (str(files[2]), "class", "0"),
    ]


def test_a_terminal_gets_a_progress_bar(echo, save):
    reader, terminal = pty.openpty()
    command = [BUILD_DIR / "bin/twite", "run", echo("uint8", [2]), save(b"aabbcc"), "--stacked"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.close(terminal)
    assert b"#" * 20 + b" " * 10 + b"] 2/3" in os.read(reader, 4096)
    os.close(reader)


def test_ctrl_c_ends_a_batch(echo, save):
    command = [BUILD_DIR / "bin/twite", "run", echo("uint8", [1]), save(bytes(50000)), "--stacked"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
