"""Which pairs are near duplicates. Each case runs a whole audit, since any stage could lose it."""

import pytest

from benchmarks.planting import Faults
from tests.audits.findings import NEAR, REFUND, RESET, audit, tagged
from tests.versions.frozen import add

pytestmark = pytest.mark.parametrize("database", ["sqlite"])

ASK = "How do I reset the password of my account?"
PLANS = "The Basic plan costs ten euros a month, and the Premium plan costs thirty euros a month."
CHINESE = "请打开设置页面，选择安全选项，然后点击我们发送到您邮箱的链接来重置密码。"
THAI = "เปิดหน้าการตั้งค่า เลือกความปลอดภัย แล้วคลิกลิงก์ที่เราส่งไปยังอีเมลของคุณ"
TURKISH = "Şifrenizi sıfırlamak için ayarlar sayfasını açın."

ALIKE = {
    "a typo": [(ASK, RESET), (ASK.replace("password", "pasword"), RESET)],
    "a word more": [(ASK, RESET), (f"Please, {ASK}", RESET)],
    "a word of the negative": [(ASK, RESET, REFUND), (ASK, RESET, REFUND.replace("ten", "five"))],
    "a hyphen": [("e-mail log-in", RESET), ("email login", RESET)],
    "thousands": [("Is 1,000 or 2,5 the limit?", RESET), ("Is 1000 or 2.5 the limit?", RESET)],
    "a hyphen before a number": [("What is COVID-19?", RESET), ("what is covid 19", RESET)],
    "full width": [("ＶＰＮ ２", RESET), ("vpn 2", RESET)],
    "Chinese": [("如何重置密码？", CHINESE), ("如何 重置密码", CHINESE.replace("点击", "访问"))],
    "Thai": [("ลืมรหัสผ่าน", THAI), ("ลืม รหัสผ่าน?", THAI.replace("คลิก", "กด"))],
    "Turkish capitals": [("Sıfırla", TURKISH), ("SIFIRLA", TURKISH.upper())],
}
DIFFERENT = {
    "question": [(ASK, RESET), ("Where does the security link arrive?", RESET)],
    "subject": [(f"How much does the {p} plan cost a month?", PLANS) for p in ("Basic", "Premium")],
    "number": [(f"What did the plans cost a month in {year}?", PLANS) for year in (2023, 2024)],
    "Chinese question": [("如何重置密码？", CHINESE), ("链接发送到哪里？", CHINESE)],
    "negative": [(ASK, RESET, REFUND), (ASK, RESET, PLANS)],
    "no negative": [(ASK, RESET, REFUND), (ASK, RESET)],
    "positive": [(ASK, RESET), (ASK, REFUND)],
    "short answer": [("When is it due?", f"It is due in the year {y}.") for y in (2030, 2031)],
    "short decimal answer": [("How wide?", f"{width} metres.") for width in ("1.5", "15")],
    "symbol": [("What is C++?", RESET), ("What is C?", RESET)],
    "decimal": [(f"What is new in version {v} of the app?", RESET) for v in ("1.12", "11.2")],
    "sign": [(f"Does the battery still charge at {t} degrees?", RESET) for t in ("-10", "10")],
}


@pytest.mark.parametrize("case", ALIKE)
def test_the_older_of_two_that_hardly_differ_is_tagged(api, case):
    add(api, ALIKE[case])
    audit(api)
    assert tagged(api, NEAR) == [0]


@pytest.mark.parametrize("case", DIFFERENT)
def test_pairs_that_teach_different_things_are_left_alone(api, case):
    add(api, DIFFERENT[case])
    assert audit(api)["result"]["flagged"] == 0


def test_a_large_group_keeps_only_its_newest(api):
    add(
        api,
        [(ASK + "?" * n, RESET.replace("choose", f"choose {'x' * (n % 7)}")) for n in range(99)],
    )
    audit(api)
    assert tagged(api, NEAR) == list(range(98))


def test_long_pairs_are_compared_a_few_at_a_time_and_none_is_missed(api):
    passages = [" ".join(f"{topic}{n}" for n in range(15_000)) for topic in "abcdef"]
    add(api, [(ASK + mark, passage) for mark in ("", "?") for passage in passages])
    audit(api)
    assert tagged(api, NEAR) == list(range(6))


def test_planted_faults_are_found(api):
    faults = Faults(4000, seed=2)
    add(api, faults.rows())
    audit(api)
    pairs = api.pairs()
    for name, tag in api.tags().items():
        found = {place for place, pair in enumerate(pairs) if tag["id"] in pair["tag_ids"]}
        planted = faults.truth[name]
        least_recall, least_precision = (0.95, 0.98) if name == NEAR else (1, 1)
        assert len(found & planted) >= least_recall * len(planted) > 0
        assert len(found & planted) >= least_precision * len(found)
