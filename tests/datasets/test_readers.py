import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from annotation_formats import (
    SIZE,
    WRITERS,
    coco,
    cvat,
    imglab,
    labelme,
    opencv,
    save_photo,
    save_set,
    table,
    voc,
    write,
    yolo,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from waldlab.datasets import check_photos, load_backgrounds, load_dataset
from waldlab.errors import InputError

LABELS = {
    "b é.JPG": [("cat", 100, 50, 31, 40), ("dog", 5, 5, 20, 20), ("cat", 0, 0, 30.25, 20.5)],
    "a.1.png": [("cat", 170, 90, 30, 30)],
    "empty.jpg": [],
}
CATS = {
    "a.1.png": [[170, 90, 30, 30]],
    "b é.JPG": [[0, 0, 30.25, 20.5], [100, 50, 31, 40]],
    "empty.jpg": [],
}
every_format = pytest.mark.parametrize("writer", WRITERS)


def boxes(dataset):
    return {photo.name: photo.boxes.tolist() for photo in dataset.photos}


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    write(path, path.read_text("utf-8").replace(old, new, 1))


@every_format
def test_every_format_gives_the_same_set(writer, tmp_path):
    photos = save_set(writer, tmp_path, LABELS)
    write(tmp_path / "README.txt", "Cats, 2 of them in b é.JPG")
    write(photos / "._a.1.png", "what macOS leaves in an archive")
    write(photos / "Thumbs.db", "")
    for path in (tmp_path, photos):
        dataset = load_dataset(path, "Cat")
        assert list(boxes(dataset).items()) == list(CATS.items())
        assert all(photo.complete and photo.group is None for photo in dataset.photos)


@pytest.mark.parametrize(
    ("writer", "name"),
    [
        (voc, "Annotations"),
        (coco, "annotations/instances_train.json"),
        (yolo, "data.yaml"),
        (yolo, "images"),
        (cvat, "annotations.xml"),
        (imglab, "training.xml"),
        (opencv, "info.dat"),
        (table, "boxes.csv"),
    ],
)
def test_the_labels_may_be_named_instead_of_the_folder(writer, name, tmp_path):
    save_set(writer, tmp_path, LABELS)
    assert boxes(load_dataset(tmp_path / name, "cat")) == CATS


@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(*[st.integers(0, 6000)] * 2, *[st.integers(200, 6000)] * 2),
        min_size=1,
        max_size=5,
        unique=True,
    )
)
def test_any_boxes_survive_every_format(hundredths):
    expected = sorted([value / 100 for value in box] for box in hundredths)
    with tempfile.TemporaryDirectory() as folder:
        for writer in WRITERS:
            root = Path(folder, writer.__name__)
            save_set(writer, root, {"a.png": [("cat", *box) for box in expected[::-1]]})
            assert boxes(load_dataset(root)) == {"a.png": expected}


@every_format
def test_damaged_labels_load_or_get_one_line(writer, tmp_path):
    save_set(writer, tmp_path, LABELS)
    suffixes = (".xml", ".json", ".txt", ".yaml", ".dat", ".csv")
    files = sorted(path for path in tmp_path.rglob("*") if path.suffix in suffixes)
    scraps = [b"", b"-", b"nan", b"1e999", b'"', b"\n", b"\0", b"\xff", b"[", b"null", b",", b"<"]
    random = np.random.default_rng(0)
    refusals = 0
    for _ in range(80):
        path = files[random.integers(len(files))]
        good = path.read_bytes()
        start = random.integers(len(good))
        scrap = scraps[random.integers(len(scraps))]
        path.write_bytes(good[:start] + scrap + good[start + random.choice([0, 1, 5, 9999]) :])
        try:
            for photo in load_dataset(tmp_path, "cat").photos:
                assert np.isfinite(photo.boxes).all() and (photo.boxes[:, 2:] >= 2).all()
        except InputError as error:
            assert str(tmp_path) in str(error) and "\n" not in str(error)
            refusals += 1
        path.write_bytes(good)
    assert refusals


@pytest.mark.parametrize("writer", [writer for writer in WRITERS if writer is not opencv])
@pytest.mark.parametrize("label", [None, "bird"])
def test_the_labels_are_listed_when_the_choice_is_open(writer, label, tmp_path):
    save_set(writer, tmp_path, LABELS)
    with pytest.raises(InputError, match=r"--label: 'cat' \(3\), 'dog' \(1\)"):
        load_dataset(tmp_path, label)


@pytest.mark.parametrize(
    ("writer", "name", "old", "new"),
    [
        (voc, "Annotations/a.1.xml", "<difficult>0", "<difficult>1"),
        (coco, "annotations/instances_train.json", '30], "iscrowd": 0', '30], "iscrowd": 1'),
        (labelme, "a.1.json", '"cat"', '"__ignore__"'),
        (labelme, "a.1.json", '"cat"', '"cat", "flags": {"difficult": true}'),
        (cvat, "annotations.xml", '120"/>', '120"><attribute name="ignore">true</attribute></box>'),
        (imglab, "training.xml", "top='90'", "ignore='1' top='90'"),
        (table, "boxes.csv", "a.1.png,cat", "a.1.png,ignore"),
    ],
)
def test_flagged_regions_are_neither_class(writer, name, old, new, tmp_path):
    save_set(writer, tmp_path, LABELS)
    edit(tmp_path / name, old, new)
    photo = load_dataset(tmp_path, "cat").photos[0]
    assert (photo.boxes.tolist(), photo.ignored.tolist()) == ([], [[170, 90, 30, 30]])


def test_useless_boxes_are_counted(tmp_path):
    marks = [(10, 10, 20, 20)] * 2 + [(5, 5, 0, 9), (5, 5, -4, 9), (300, 0, 9, 9), (195, 0, 20, 20)]
    save_set(table, tmp_path, {"a.png": [("cat", *box) for box in marks]})
    dataset = load_dataset(tmp_path)
    assert boxes(dataset) == {"a.png": [[10, 10, 20, 20]]}
    assert dataset.notes == (
        "boxes dropped as repeats: 1, in a.png",
        "shapes dropped for being under 2 px: 2, in a.png",
        "boxes dropped for lying outside their photo: 1, in a.png",
        "boxes ignored for lying mostly outside their photo: 1, in a.png",
    )


def test_other_shapes_give_their_bounding_boxes(tmp_path):
    save_photo(tmp_path / "a.png")
    write(
        tmp_path / "cvat.xml",
        """<annotations><image name="a.png"><tag label="day"/>
        <box label="cat" xtl="10" ytl="20" xbr="50" ybr="30" rotation="90"/>
        <ellipse label="cat" cx="60" cy="60" rx="10" ry="5"/>
        <polygon label="cat" points="70,10;90,15;80,40"/>
        <mask label="cat" rle="0, 20" left="100" top="5" width="4" height="5"/>
        </image></annotations>""",
    )
    circle = {"label": "cat", "shape_type": "circle", "points": [[50, 50], [53, 54]]}
    write(tmp_path / "a.json", json.dumps({"shapes": [circle]}))
    write(tmp_path / "a.txt", "0 0.1 0.1 0.5 0.2 0.3 0.6")
    assert [
        boxes(load_dataset(tmp_path / name))["a.png"] for name in ("cvat.xml", "a.json", "a.txt")
    ] == [
        [[25, 5, 10, 40], [50, 55, 20, 10], [70, 10, 20, 30], [100, 5, 4, 5]],
        [[45, 45, 10, 10]],
        [[20, 12, 80, 60]],
    ]
    assert "read the CVAT labels, and not the YOLO ones" in load_dataset(tmp_path).notes


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy cats\r\n\r\nImage;X;Y;Width (px);Height (px)\r\n;;;;\r\na.png;10,5;20;30;40\r\n",
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.png,200,120,cat,10.5,20,40.5,60",
        "image;x;y;w;h\na.png;10,500;20,000;30,000;40,000",
        "image;x;y;w;h\na.png;10.500;20.000;30.000;40.000",
        ",file,cx,cy,w,h\n0,C:\\photos\\A.PNG,25.5,40,30,40\n,file,cx,cy,w,h\n",
        "label_name\tbbox_x\tbbox_y\tbbox_width\tbbox_height\timage_name\ncat\t10.5\t20\t30\t40\ta.png",
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    save_photo(tmp_path / "a.png")
    write(tmp_path / "boxes.csv", text)
    write(tmp_path / "found.csv", "image,x,y,width,height,score\na.png,1,1,50,50,3.2")
    assert boxes(load_dataset(tmp_path)) == {"a.png": [[10.5, 20, 30, 40]]}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("b.csv", "a.png,10,20,30,40,cat", "needs a header"),
        ("b.csv", "image;x;y;w;h\na.png;1,234;2;30;40", "line 2: 1,234 could be thousands"),
        ("b.csv", "image;x;y;w;h\na.png;1.234;2;30;40", "line 2: 1.234 could be thousands"),
        ("b.json", "// cats\n{}", "not valid JSON"),
        ("b.json", '{"images": [{"id": 7, "file_name": null}], "annotations": []}', "7 has no"),
        ("b.csv", "image,x,y,w,h\n\na.png,1,2,,40", "line 3: expected a number"),
        ("b.csv", "image,x,y,w,h\na.png,1,5,2,30,40", "line 2: more cells"),
        ("b.csv", "image,x,y,w,h\n", "holds no labels"),
        ("info.dat", "", "holds no labels"),
        ("b.json", '{"a.png": {"regions": []}}', "not labels in a known format"),
        ("a.xml", "<annotation><object>", "no element found"),
        ("a.txt", "0 50 60 20 20", "line 1: YOLO's coordinates are shares"),
        ("info.dat", "a.png 2 1 2 30 40", "line 1: 2 objects need 8 numbers, not 4"),
    ],
)
def test_labels_that_are_not_understood_are_refused(name, text, cause, tmp_path):
    save_photo(tmp_path / "a.png")
    write(tmp_path / name, text)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(("writer", "name"), [(opencv, "info.dat"), (table, "boxes.csv")])
def test_text_in_another_encoding_is_refused(writer, name, tmp_path):
    save_set(writer, tmp_path, LABELS)
    (tmp_path / name).write_text((tmp_path / name).read_text("utf-8"), "utf-16")
    with pytest.raises(InputError, match=f"{name}: not UTF-8"):
        load_dataset(tmp_path, "cat")


def test_a_label_is_the_same_however_it_is_typed(tmp_path):
    spellings = ["big cat", " Big  Cat ", "big\xa0cat.", "ｂig cat"]
    save_set(table, tmp_path, {"a.png": [(text, x, 0, 9, 9) for x, text in enumerate(spellings)]})
    assert load_dataset(tmp_path).objects == 4


@every_format
def test_each_missing_photo_is_named(writer, tmp_path):
    photos = save_set(writer, tmp_path, LABELS)
    (photos / "a.1.png").unlink()
    (photos / "b é.JPG").unlink()
    with pytest.raises(InputError, match=r"not found(?=.*a\.1)(?=.*b é)"):
        load_dataset(tmp_path, "cat")


def test_each_unreadable_photo_is_named(tmp_path):
    for name in ("cut.jpg", "good.jpg"):
        save_photo(tmp_path / name)
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:2000])
    write(tmp_path / "deep" / "text.png", "not found")
    with pytest.raises(
        InputError, match=r"cut\.jpg: .*truncated.*text\.png: not an image"
    ) as error:
        check_photos(load_backgrounds(tmp_path))
    assert "good" not in str(error.value)


def test_photos_of_one_name_keep_their_own_labels(tmp_path):
    for part, x in [("train", 10), ("val", 50)]:
        coco(tmp_path, {"1.png": [("cat", x, 0, 20, 20)]}, SIZE)
        (tmp_path / "annotations/instances_train.json").rename(
            tmp_path / f"annotations/{part}.json"
        )
        save_photo(tmp_path / part / "1.png")
    expected = {"train/1.png": [[10, 0, 20, 20]], "val/1.png": [[50, 0, 20, 20]]}
    assert boxes(load_dataset(tmp_path)) == expected
    assert boxes(load_dataset(tmp_path / "val")) == {"1.png": expected["val/1.png"]}
    (tmp_path / "train" / "1.png").unlink()
    with pytest.raises(InputError, match="not found"):
        load_dataset(tmp_path)


def test_another_machines_paths_are_matched_by_their_endings(tmp_path):
    for clip in "ab":
        save_photo(tmp_path / clip / "frames" / "1.png")
    rows = ["image,x,y,w,h", r"D:\film\A\frames\1.png,1,0,9,9", "/film/b/frames/1.png,2,0,9,9"]
    write(tmp_path / "boxes.csv", "\n".join(rows))
    expected = {"a/frames/1.png": [[1, 0, 9, 9]], "b/frames/1.png": [[2, 0, 9, 9]]}
    assert boxes(load_dataset(tmp_path)) == expected
    write(tmp_path / "boxes.csv", "image,x,y,w,h\nframes/1.png,1,0,9,9")
    with pytest.raises(InputError, match="its photo could be"):
        load_dataset(tmp_path)


def test_each_clips_labels_go_to_its_own_frames(tmp_path):
    clips = {"1/2": 10, "2/1": 20, "2/10": 30}
    for clip, x in clips.items():
        save_set(cvat, tmp_path / clip, {"frame.png": [("cat", x, 0, 9, 9)]})
    expected = {f"{clip}/images/frame.png": [[x, 0, 9, 9]] for clip, x in clips.items()}
    assert boxes(load_dataset(tmp_path)) == expected


def test_a_list_of_photos_picks_a_part(tmp_path):
    save_set(voc, tmp_path, LABELS)
    write(tmp_path / "ImageSets/Main/val.txt", "a.1\n")
    assert list(boxes(load_dataset(tmp_path / "ImageSets/Main/val.txt", "cat"))) == ["a.1.png"]


def test_a_photo_that_nobody_labelled_is_not_background(tmp_path):
    save_photo(save_set(voc, tmp_path, LABELS) / "later.png")
    dataset = load_dataset(tmp_path, "cat")
    assert boxes(dataset) == CATS
    assert dataset.notes == (
        "photos left out because no labels mention them: 1",
        "other labels, taken as background: 'dog' (1)",
    )


def test_labels_of_a_photo_since_resized_are_left_out(tmp_path):
    save_photo(save_set(voc, tmp_path, LABELS) / "a.1.png", (400, 240))
    dataset = load_dataset(tmp_path, "cat")
    assert "a.1.png" not in boxes(dataset)
    assert "a.1.png: the labels were drawn on a photo of another size" in dataset.notes[-1]


def test_copies_of_a_photo_stay_on_one_side(tmp_path):
    names = ["a.png", "b.png", "c.png", "d_png.rf.01.png", "d_png.rf.02.png"]
    save_set(table, tmp_path, {name: [("cat", 0, 0, 9, 9)] for name in names})
    shutil.copy(tmp_path / "a.png", tmp_path / "c.png")
    groups = [photo.group for photo in load_dataset(tmp_path).photos]
    assert groups == ["a.png", None, "a.png", names[3], names[3]]


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("drawn_on", ["upright", "stored"])
@pytest.mark.parametrize("suffix", ["jpg", "tif"])
@pytest.mark.parametrize("writer", [voc, yolo, table])
def test_boxes_on_a_turned_photo_are_right_or_refused(
    writer, suffix, drawn_on, orientation, tmp_path
):
    stored = Image.new("L", SIZE)
    stored.paste(255, (8, 16, 40, 64))
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored.save(tmp_path / f"a.{suffix}", exif=exif)
    shown = Image.fromarray(load_backgrounds(tmp_path).photos[0].pixels())

    def bright(image):
        left, top, right, bottom = image.point(lambda value: value > 128).getbbox()
        return [left, top, right - left, bottom - top]

    seen = shown if drawn_on == "upright" else stored
    photos = writer(tmp_path, {f"a.{suffix}": [("cat", *bright(seen))]}, seen.size)
    photos.mkdir(parents=True, exist_ok=True)
    (tmp_path / f"a.{suffix}").rename(photos / f"a.{suffix}")
    telling = writer is voc or (
        writer is table and max(np.add(*np.split(np.array(bright(seen)), 2))) > 123
    )
    if orientation > 4 and telling:
        assert boxes(load_dataset(tmp_path)) == {f"a.{suffix}": [bright(shown)]}
    else:
        with pytest.raises(InputError, match=f"a.{suffix}: the EXIF tag turns it"):
            load_dataset(tmp_path)


def test_photos_that_show_the_tools_habit_speak_for_the_rest(tmp_path):
    photos = voc(tmp_path, {name: [("cat", 0, 0, 20, 10)] for name in ("a.jpg", "b.jpg")}, SIZE)
    save_photo(photos / "a.jpg", orientation=6)
    save_photo(photos / "b.jpg", orientation=3)
    expected = {"a.jpg": [[110, 0, 10, 20]], "b.jpg": [[180, 110, 20, 10]]}
    assert boxes(load_dataset(tmp_path)) == expected


def test_a_photo_since_resized_says_nothing_of_the_tools_habit(tmp_path):
    names = ("resized.jpg", "turned.jpg", "plain 1.jpg", "plain 2.jpg")
    photos = save_set(voc, tmp_path, {name: [("cat", 0, 0, 20, 10)] for name in names})
    save_photo(photos / "resized.jpg", (400, 240), orientation=6)
    save_photo(photos / "turned.jpg", orientation=3)
    assert list(boxes(load_dataset(tmp_path))) == ["plain 1.jpg", "plain 2.jpg"]


def test_a_folder_of_crops(tmp_path):
    save_photo(tmp_path / "cats" / "a.png", (30, 20))
    save_photo(tmp_path / "cats" / "b.jpg", (30, 20), orientation=6)
    write(tmp_path / "cats" / "README.txt", "Cut out in 2024")
    save_photo(tmp_path / "walls" / "c.png")
    for dataset in (load_dataset(tmp_path / "cats"), load_dataset(tmp_path, "cats")):
        assert boxes(dataset) == {"a.png": [[0, 0, 30, 20]], "b.jpg": [[0, 0, 20, 30]]}
        assert dataset.layout == "crops" and not dataset.photos[0].complete
    with pytest.raises(InputError, match=r"'cats' \(2\), 'walls' \(1\)"):
        load_dataset(tmp_path)


def test_backgrounds_from_a_list(tmp_path):
    save_set(opencv, tmp_path, LABELS)
    assert boxes(load_backgrounds(tmp_path / "bg.txt")) == {"img/empty.jpg": []}


@pytest.mark.parametrize("load", [load_dataset, load_backgrounds])
def test_nothing_there(load, tmp_path):
    with pytest.raises(InputError, match=r"(?i)gone: no such file"):
        load(tmp_path / "gone")
    with pytest.raises(InputError, match="images"):
        load(tmp_path)


def test_a_detectors_output_among_unlabelled_photos_is_explained(tmp_path):
    Image.new("L", SIZE).save(tmp_path / "a.png")
    write(tmp_path / "found.csv", "image,x,y,width,height,score\na.png,1,1,30,30,5\n")
    with pytest.raises(InputError, match=r"found\.csv: has a score column"):
        load_dataset(tmp_path)
    assert load_dataset(tmp_path / "found.csv").objects == 1
