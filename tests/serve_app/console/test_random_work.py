"""Random keys, clicks, undos, reloads and faults, against a plain model of what they mean."""

import random

import pytest
from playwright.sync_api import expect

from tests.serve_app.console.steps import (
    next_round,
    press,
    saved_answers,
    show_search,
    shown_answers,
)

STEPS = 70
VERDICTS = {"c": "confirmed", "x": "rejected"}
_CROPS = "(card) => [...card.querySelectorAll('.thumb')].map((thumb) => thumb.dataset.id)"


class Operator:
    """Acts on the page, and keeps the answers that its actions should come to."""

    def __init__(self, page, served, seed):
        self.page, self.served, self.line = page, served, served.line
        self.random = random.Random(seed)
        self.search_id = show_search(page, served.admin, budget=7)
        self.answers, self.earlier, self.round = {}, [], 1

    def give(self, crops, verdict):
        answers = self.answers | dict.fromkeys(crops, verdict)
        answers = {crop: given for crop, given in answers.items() if given}
        if answers != self.answers:
            self.earlier.append(self.answers)
            self.answers = answers

    def unanswered(self, crops):
        return [crop for crop in crops if crop not in self.answers]

    def any_of(self, selector):
        found = self.page.locator(selector)
        return found.nth(self.random.randrange(found.count()))

    def key(self):
        key = self.random.choice("cx")
        focused = f"() => ({_CROPS})(document.activeElement.closest('.card') ?? document.head)"
        self.give(self.unanswered(self.page.evaluate(focused)), VERDICTS[key])
        self.page.keyboard.press(key)

    def arrow(self):
        self.page.keyboard.press(self.random.choice(["ArrowLeft", "ArrowRight"]))

    def undo(self):
        self.answers = self.earlier.pop() if self.earlier else self.answers
        self.page.keyboard.press("u")

    def click(self):
        button = self.any_of(".verdicts button")
        text, crops = button.evaluate(f"(b) => [b.textContent, ({_CROPS})(b.closest('.card'))]")
        if text == "Undo":
            confirmed = [crop for crop in crops if self.answers.get(crop) == "confirmed"]
            self.give(confirmed or crops, None)
        else:
            self.give(self.unanswered(crops), "confirmed" if "Confirm" in text else "rejected")
        button.click(click_count=self.random.choice([1, 2]))

    def one_crop(self):
        thumb = self.any_of(".card .thumb")
        crop = thumb.get_attribute("data-id")
        buttons = {"confirmed": "Confirm this crop", "rejected": "Reject this crop", None: "Undo"}
        verdict = self.random.choice([each for each in buttons if each != self.answers.get(crop)])
        thumb.click()
        press(self.page.get_by_role("dialog"), buttons[verdict])
        self.give([crop], verdict)

    def take_round(self):
        self.line.mend()
        if self.random.random() < 0.5:
            self.line.lose_one("POST", "/rounds")
        self.round += 1
        next_round(self.page, self.round)

    def reload(self):
        self.line.away = False
        self.page.reload()
        expect(self.page.locator(".card").first).to_be_visible()

    def lose_a_reply(self):
        self.line.lose_one("POST", "/answers")

    def hang(self):
        self.line.hold_all("POST", "/answers")

    def go_away(self):
        self.line.away = True

    def check_the_site(self):
        self.line.mend()
        assert saved_answers(self.page, self.served.admin, self.search_id) == self.answers


WEIGHTS = {
    Operator.key: 10,
    Operator.arrow: 4,
    Operator.undo: 6,
    Operator.click: 4,
    Operator.one_crop: 2,
    Operator.take_round: 2,
    Operator.reload: 2,
    Operator.lose_a_reply: 3,
    Operator.hang: 2,
    Operator.go_away: 1,
    Operator.check_the_site: 2,
}


@pytest.mark.parametrize("seed", [1])
def test_the_site_ends_up_with_the_answers_on_the_page(page, served, seed):
    page.on("dialog", lambda warning: warning.accept())
    operator = Operator(page, served, seed)
    actions = [*WEIGHTS, *operator.random.choices([*WEIGHTS], [*WEIGHTS.values()], k=STEPS)]
    operator.random.shuffle(actions)
    for step, action in enumerate(actions):
        action(operator)
        assert shown_answers(page) == operator.answers, (step, action.__name__)
    operator.check_the_site()
    assert served.admin.get_search(operator.search_id).last_round.round == operator.round
