import base64
import io
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import confusion_matrix
from untrained import SCHEMA, noise, plain_votes, write_member, write_run

from rayens import Ensemble, evaluate
from rayens.data import Schema
from rayens.ensemble.votes import all_votes
from rayens.report import galleries
from rayens.report.charts import Axis
from rayens.report.confusion import FEW_CLASSES, confusion
from rayens.workflows.finish import finish_run

LABELS = np.array(SCHEMA.classes)
MARKUP = '"><script>alert(1)</script>'
CROWD = Schema(shape=(3, 8, 8), classes=tuple(f"a class with a long name {n}" for n in range(1000)))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.sections, self.text = set(), [], [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        self.sections += [dict(attributes)["id"]] if tag == "section" else []

    def handle_data(self, data):
        self.text += data


def report_on(folder, schema, images):
    test = replace(noise(50, schema, seed=2), labels=None, ids=np.array([MARKUP] * 50))
    test = replace(test, ids=np.char.add(test.ids, np.arange(50).astype(str)))
    finish_run(write_run(folder, [None] * 2, noise(images, schema), test, schema=schema))
    return folder / "report.html"


@pytest.fixture(scope="module")
def marked_up(tmp_path_factory):
    schema = Schema(shape=SCHEMA.shape, classes=(MARKUP, "{{ 6 * 7 }}", "cat"))
    return report_on(tmp_path_factory.mktemp("marked-up"), schema, 80)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    return report_on(tmp_path_factory.mktemp("crowded"), CROWD, 5100)


def test_the_page_has_every_part_and_needs_nothing_else(marked_up):
    page = Page(marked_up)
    assert page.sections == [
        "members", "training", "classes", "mistakes", "mislabelled", "predictions",
        "augmentation", "repeat",
    ]  # fmt: skip
    assert all(address.startswith("data:") for address in page.addresses)
    assert "label_smoothing = 0.1" in page.text


def test_labels_and_ids_stay_text(marked_up):
    page = Page(marked_up)
    assert "script" not in page.tags
    assert f"{MARKUP}49" in page.text and "{{ 6 * 7 }}" in page.text


def test_a_thousand_classes_and_five_thousand_mistakes_make_a_small_page(crowded):
    assert f"An even sample of {galleries.MOST_MISTAKES} from all 5," in Page(crowded).text
    assert crowded.stat().st_size < 600_000


def test_a_recipe_from_another_version_is_shown_as_it_is(tmp_path):
    files = [write_member(tmp_path / "a"), write_member(tmp_path / "b", recipe={"novelty": 3})]
    evaluate(files, noise(5), report=tmp_path / "r.html")
    text = Page(tmp_path / "r.html").text
    assert "Recipe of a" in text and "Recipe of b" in text and '"novelty": 3' in text


def test_the_matrix_is_scikit_learns(tmp_path):
    votes = all_votes(Ensemble.load(write_run(tmp_path).folder), noise(100))
    expected = confusion_matrix(votes.split.labels, LABELS[votes.predictions])
    assert confusion(votes).counts == expected.tolist()


def test_a_large_matrix_keeps_the_commonest_mistake(tmp_path):
    split = noise(60, CROWD)
    split = split.take(np.array([*range(60), 59, 59, 59]))
    votes = all_votes(Ensemble.load(write_member(tmp_path / "m", schema=CROWD)), split)
    found = confusion(votes)
    true, said = (found.classes.index(each[59]) for each in (votes.targets, votes.predictions))
    assert (len(found.classes), found.counts[true][said], found.worst) == (FEW_CLASSES, 4, 4)


def test_a_planted_wrong_label_is_the_mistake_and_the_suspect(tmp_path):
    run, split = write_run(tmp_path, temperature=0.1), noise(200)
    mean = plain_votes(run, split.images).mean(axis=0)
    surest, labels = mean.max(axis=1).argmax(), LABELS[mean.argmax(axis=1)]
    right, labels[surest] = labels[surest], LABELS[mean[surest].argmin()]
    votes = all_votes(Ensemble.load(run.folder, precision="float32"), replace(split, labels=labels))

    [card] = galleries.mistakes(votes)

    assert galleries.suspects({"test": votes}) == {"test": [card]}
    assert (card.name, card.truth, card.prediction) == (str(surest + 1), labels[surest], right)
    assert card.votes == {right: [0, 1, 2]}
    picture = Image.open(io.BytesIO(base64.b64decode(card.picture.partition(",")[2])))
    assert np.array_equal(picture, split.images[surest, 0])


@pytest.mark.parametrize(
    ("values", "unit", "ticks"),
    [
        ([0.9948, 0.9957], "%", "99.48% 99.50% 99.52% 99.54% 99.56% 99.58%"),
        ([1, 1], "%", "98% 100%"),
        ([1], "count", "0 1"),
        ([1, 30], "count", "0 10 20 30"),
        ([0, 0], "", "0.00 0.02"),
    ],
)
def test_axes_have_round_ticks_around_their_values(values, unit, ticks):
    assert list(Axis.around(values, unit, (0, 100)).ticks.values()) == ticks.split()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
@pytest.mark.parametrize("width", [360, 1280])
def test_a_browser_draws_it_all_with_no_error_and_no_request(marked_up, crowded, width):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, events = browser.new_page(viewport={"width": width, "height": 800}), []
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(str(event)))
        page.on("request", lambda request: events.append(request.url))
        for report in (marked_up, crowded):
            page.goto(report.as_uri())
            page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
            pictures = page.evaluate(
                "[...document.images].map(each => each.naturalWidth * each.width)"
            )
            charts = page.eval_on_selector_all(
                "svg .line", "all => all.map(e => e.getBBox().width)"
            )
            assert len(pictures) > 100 and all(pictures)
            assert len(charts) >= 4 and all(charts)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert events == [marked_up.as_uri(), crowded.as_uri()]
