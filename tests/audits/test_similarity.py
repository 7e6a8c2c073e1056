"""Which pairs are near duplicates. Each case runs a whole audit, since any stage could lose it."""

import random
import string
from itertools import chain

import pytest

from benchmarks.planting import Faults
from tests.audits.findings import NEAR, REFUND, RESET, audit, findings, tagged
from tests.versions.frozen import add

pytestmark = pytest.mark.parametrize("database", ["sqlite"])

ASK = "How do I reset the password of my account?"
PLANS = "The Basic plan costs ten euros a month, and the Premium plan costs thirty euros a month."
CHINESE = "请打开设置页面，选择安全选项，然后点击我们发送到您邮箱的链接来重置密码。"
THAI = "เปิดหน้าการตั้งค่า เลือกความปลอดภัย แล้วคลิกลิงก์ที่เราส่งไปยังอีเมลของคุณ"
TURKISH = "Şifrenizi sıfırlamak için ayarlar sayfasını açın."
FEE = "Delivery costs {} euros for each parcel, and is free of charge for orders by our members."
DOSE = "Adults should take no more than {1} mg of {0} in any one day, unless a doctor says so."
CAPITALS = {
    "France": "Paris",
    "Austria": "Vienna",
    "Australia": "Canberra",
    "Gambia": "Banjul",
    "Zambia": "Lusaka",
    "Iran": "Tehran",
    "Iraq": "Baghdad",
    "Niger": "Niamey",
    "Nigeria": "Abuja",
    "Iceland": "Reykjavik",
}
DRUGS = {"ibuprofen": 1200, "naproxen": 660, "prednisone": 80, "prednisolone": 60}
ROUTES = [("北京", "上海"), ("上海", "北京"), ("北京", "南京"), ("北京", "上饶")]


def asking(template, *things, answer=RESET):
    return [(template.format(thing), answer) for thing in things]


ALIKE = {
    "a letter not doubled": asking("How do I reset my {}?", "password", "pasword"),
    "two letters swapped": asking("How do I reset my {}?", "password", "passwrod"),
    "a typo that the passage puts right": asking("Where is {}?", "Security", "Secuirty"),
    "a letter lost from a long word": asking("Is {} needed?", "authentication", "authentcation"),
    "a courtesy": [(ASK, RESET), (f"Hi! Please, {ASK}", RESET)],
    "a Chinese courtesy": asking("{}如何重置密码？", "", "请问", answer=CHINESE),
    "a new price": [(ASK, FEE.format(4)), (ASK, FEE.format(5))],
    "a word of the negative": [(ASK, RESET, REFUND), (ASK, RESET, REFUND.replace("ten", "five"))],
    "a hyphen": asking("{}", "e-mail log-in", "email login"),
    "thousands": asking("Is {} the limit?", "1,000 or 2,5", "1000 or 2.5"),
    "a hyphen before a number": asking("{}", "What is COVID-19?", "what is covid 19"),
    "full width": asking("{}", "ＶＰＮ ２", "vpn 2"),
    "Chinese": [("如何重置密码？", CHINESE), ("如何 重置密码", CHINESE.replace("点击", "访问"))],
    "Thai": [("ลืมรหัสผ่าน", THAI), ("ลืม รหัสผ่าน?", THAI.replace("คลิก", "กด"))],
    "Turkish capitals": [("Sıfırla", TURKISH), ("SIFIRLA", TURKISH.upper())],
}
DIFFERENT = {
    "countries": [
        (f"What is the capital city of the country {c}?", f"The capital city of {c} is {city}.")
        for c, city in CAPITALS.items()
    ],
    "drugs": [
        (f"What is the maximum daily dose of {drug} for adults?", DOSE.format(drug, dose))
        for drug, dose in DRUGS.items()
    ],
    "routes": [
        (
            f"从{a}到{b}的高铁要多长时间？",
            f"从{a}到{b}的高铁全程大约需要{hours}个小时，具体以车次为准。",
        )
        for hours, (a, b) in enumerate(ROUTES, 4)
    ],
    "opposites": asking(
        "How do I {} two-factor authentication on my account?", "enable", "disable"
    ),
    "a prefix": asking("What is the {} of a link?", "advantage", "disadvantage"),
    "a prefix of one letter": asking("Is a {} user warned?", "symptomatic", "asymptomatic"),
    "an ending": asking("Who tells the {} of a new link?", "employer", "employee"),
    "another real word": asking("How do I change my {}?", "contract", "contact"),
    "names a letter apart": asking("How do I sign in from {}?", "Gambia", "Zambia", "Gamiba"),
    "acronyms": asking("Is it the same virus as {}?", "SARS", "MERS"),
    "Roman numerals": asking("What changed in chapter {}?", "xxvii", "xxviii"),
    "people": asking("How does a {} member sign in to the portal?", "staff", "student"),
    "a negation": asking("When should I {}reset the password of my account?", "", "not "),
    "a qualifier": asking("How do I reset the {}password of my account?", "", "admin "),
    "word order": asking("How do I convert {}?", "euros to dollars", "dollars to euros"),
    "question": [(ASK, RESET), ("Where does the security link arrive?", RESET)],
    "subject": asking("How much does the {} plan cost a month?", "Basic", "Premium", answer=PLANS),
    "number": asking("What did the plans cost a month in {}?", 2023, 2024, answer=PLANS),
    "Chinese question": [("如何重置密码？", CHINESE), ("链接发送到哪里？", CHINESE)],
    "negative": [(ASK, RESET, REFUND), (ASK, RESET, PLANS)],
    "no negative": [(ASK, RESET, REFUND), (ASK, RESET)],
    "positive": [(ASK, RESET), (ASK, REFUND)],
    "short answer": [("Who wrote it?", f"It was written by {who}.") for who in ("Ann", "Bob")],
    "short dated answer": [("When is it due?", f"It is due in {y}.") for y in (2030, 2031)],
    "short decimal answer": [("How wide?", f"{width} metres.") for width in ("1.5", "15")],
    "symbols": asking("What is {}?", "C++", "C", "C#"),
    "flags": asking("What does {} do?", "-v", "--v", "v"),
    "decimal": asking("What is new in version {} of the app?", "1.12", "11.2"),
    "sign": asking("Does the battery still charge at {} degrees?", "-10", "10"),
    "marks in numbers": asking("Do I take {} tablets?", "1/2", "1-2", "1.2", "1:2", ".5", "5"),
    "marks between numbers": asking("What is {}?", "12 - 5", "12 / 5", "12 : 5"),
    "a point is no comma": asking("Is a dose of {} mg safe?", "1.250", "1,250"),
    "a power": asking("How much is {} in words?", "10²", "102", "102!"),
    "marks that name": asking(
        "What does {} mean here?", "[]", "{}", ";", ":", "A-", "A", "!=", "="
    ),
    "case that names": asking("What does {} mean here?", "-d", "-D", "5 Mb", "5 MB", "mW", "MW"),
    "each option is the other's negative": [
        ("What does -d do?", RESET, REFUND),
        ("What does -D do?", REFUND, RESET),
        ("How fast is it?", "100 Mb/s", "100 MB/s"),
        ("What is ten squared?", "10²", "102"),
    ],
    "spacing that turns": asking("Is this {}?", "a typical case", "atypical case"),
    "a hyphen that turns": asking("How do I {} today?", "re-sign", "resign"),
    "a letter replaced, and one word in the answer": asking(
        "Wie kann ich mich {}?", "anmelden", "abmelden", answer=f"Zum Anmelden: {RESET}"
    ),
    "a letter lost, and one word in the answer": asking(
        "How do I change my {}?", "contract", "contact", answer=f"{RESET} Or contact us."
    ),
    "one question, and each drug with its dose": [
        ("What is the most that I may take?", DOSE.format(*drug)) for drug in DRUGS.items()
    ],
    "one question, and each branch with its hours": [
        ("营业时间？", f"{city}分店每天上午九点到下午{hour}点营业，节假日除外。")
        for city, hour in (("北京", "六"), ("上海", "八"))
    ],
}


@pytest.mark.parametrize("case", ALIKE)
def test_the_earlier_of_two_that_hardly_differ_is_tagged(api, case):
    add(api, ALIKE[case])
    audit(api)
    assert tagged(api, NEAR) == [0]


@pytest.mark.parametrize("case", DIFFERENT)
def test_pairs_that_teach_different_things_are_left_alone(api, case):
    add(api, DIFFERENT[case])
    assert audit(api)["result"]["flagged"] == 0


def test_among_20000_pairs_of_one_template_only_the_revisions_are_tagged(api):
    rng = random.Random(1)
    names = {"".join(rng.choices(string.ascii_lowercase[:9], k=6)).title() for _ in range(21_000)}
    ask = "How long is the warranty on the {} model?"
    answer = "The {} model is covered for {} months from the day on which you bought it from us."
    rows = [(ask.format(n), answer.format(n, rng.randint(6, 60))) for n in sorted(names)[:20_000]]
    revised = [(anchor, positive.replace("bought", "got")) for anchor, positive in rows[::200]]
    add(api, rows + revised)
    audit(api)
    assert [one["anchor"] for one in findings(api)] == [anchor for anchor, _ in revised]


def test_a_large_group_keeps_only_one(api):
    variants = [RESET.replace("choose", f"choose {'x' * n}") for n in range(7)]
    add(api, [(ASK + "?" * n, variants[n % 7]) for n in range(99)])
    audit(api)
    assert tagged(api, NEAR) == list(range(98))


def test_each_flagged_pair_is_near_the_one_that_is_kept_and_not_only_linked_to_it(api):
    old, new = ([f"{kind}{letter * 3}" for letter in "abcdefghijklmnopqrstuvwxy"] for kind in "AB")
    old = [word + "zz" for word in old]
    add(api, [(ASK, " ".join(new[:changed] + old[changed:])) for changed in range(0, 16, 3)])
    audit(api)
    places = {pair["id"]: place for place, pair in enumerate(api.pairs())}
    found = [(places[one["example_id"]], places[one["related_id"]]) for one in findings(api)]
    assert found == [(0, 1), (2, 3), (4, 5)]


def test_long_pairs_are_compared_a_few_at_a_time_and_none_is_missed(api):
    passages = [" ".join(f"{topic}{n}" for n in range(15_000)) for topic in "abcdef"]
    add(api, [(ASK + mark, passage) for mark in ("", "?") for passage in passages])
    audit(api)
    assert tagged(api, NEAR) == list(range(6))


def test_passages_of_the_largest_size_do_not_outlast_the_lease(new_stack):
    rng, han = random.Random(1), [chr(0x4E00 + n) for n in range(3000)]
    pieces = ["".join(rng.choices(han, k=500)) for _ in range(524)]
    whole, one_word = "".join(pieces), "".join(rng.choices(string.ascii_lowercase, k=262_000))
    passages = {
        "shuffled": [whole, "".join(rng.sample(pieces, len(pieces)))],
        "one word": [f"{RESET} {word[:-100]}" for word in (one_word, one_word[::-1])],
        "revised": [whole, f"改{whole[1:-1]}改"],
    }
    api = new_stack(lease_seconds=2).serve().client()
    add(api, chain(*([(ask, text) for text in two] for ask, two in passages.items())))
    assert audit(api)["attempts"] == 1
    assert [one["anchor"] for one in findings(api)] == ["revised"]


def test_planted_faults_are_found(api):
    faults = Faults(4000, seed=2)
    add(api, faults.rows())
    audit(api)
    pairs = api.pairs()
    for name, tag in api.tags().items():
        found = {place for place, pair in enumerate(pairs) if tag["id"] in pair["tag_ids"]}
        planted = faults.truth[name]
        least_recall, least_precision = (0.9, 0.99) if name == NEAR else (1, 1)
        assert len(found & planted) >= least_recall * len(planted) > 0
        assert len(found & planted) >= least_precision * len(found)
