"""What a column's name says about it, and the words that give a verdict on a row."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import lru_cache, wraps
from typing import Literal, NamedTuple, TypeVar

T = TypeVar("T")
Role = Literal["anchor", "positive", "negative"]

_LISTED_COLUMNS = 12
_LONGEST_NAME = 200
# In the scripts of South and South-East Asia and in kana, a mark makes another letter.
_SPELLING_MARK = re.compile("[\u0900-\u109f\u1780-\u17ff\u3099\u309a]")
_WORD = re.compile(rf"(?:[^\W_]|{_SPELLING_MARK.pattern})+")
_DOTTED_NUMBER = re.compile(r"(?<=[^\W\d])\.(?=[0-9]{1,3}$)")  # as pandas tells twins apart


def plain(name: str) -> str:
    """A name without its case, accents, invisible characters and surrounding spaces."""
    letters = unicodedata.normalize("NFKD", name.strip()[:_LONGEST_NAME]).casefold()
    visible = "".join(
        c for c in letters if unicodedata.category(c) not in ("Mn", "Cf") or _SPELLING_MARK.match(c)
    )
    return "_".join(visible.split())


def shown(name: str) -> str:
    """A column's name as it can be stored in a job and put in a message."""
    return name.strip()[:_LONGEST_NAME].replace("\0", "\\0").encode(errors="replace").decode()


def listed(names: Iterable[str]) -> str:
    quoted = [repr(name.strip()[:40]) for name in names]
    more = len(quoted) - _LISTED_COLUMNS
    return ", ".join(quoted[:_LISTED_COLUMNS]) + (f" and {more:,} more" if more > 0 else "")


def _table(names: str) -> dict[str, int]:
    """Each name with its place, so that a table also says which name is best."""
    return {plain(name): place for place, name in enumerate(names.split())}


ANCHORS = _table("""
    anchor query question q âncora consulta pergunta
    instruction prompt queries questions patterns utterances user_query user_input
    pregunta frage domanda vraag pytanie soru pertanyaan câu_hỏi вопрос 问题 問題 質問 질문 سؤال
    السؤال întrebare otázka fråga spørgsmål spørsmål kysymys kérdés питання ερώτηση שאלה प्रश्न
    คำถาม fragen perguntas preguntas domande vragen вопросы faq_question
    input user_turn
""")
POSITIVES = _table("""
    positive pos positives positive_passages positive_ctxs doc_pos positivo
    answer a resposta passage document context
    chosen passages documents contexts reference_contexts response responses completion output
    respuesta antwort réponse risposta antwoord odpowiedź cevap jawaban câu_trả_lời ответ
    答案 回答 답변 جواب trả_lời الجواب الإجابة răspuns odpověď svar vastaus válasz відповідь
    απάντηση תשובה उत्तर คำตอบ antworten respostas respuestas réponses risposte antwoorden ответы
    faq_answer answers assistant_turn
""")
NEGATIVES = _table("""
    negative neg negatives negative_# negative_passages negative_ctxs hard_negative_ctxs
    doc_neg negativo
""")
# Positives that are passages, and so never a bare number.
PASSAGES = _table("""
    positive pos positives positive_passages positive_ctxs doc_pos positivo passage passages
    document documents context contexts
""")
# Lists of anchors that say one thing in several ways.
PARAPHRASES = _table("patterns utterances")
# The rest of an anchor that is an instruction.
COMPANIONS = {"instruction": ("input", "context"), "prompt": ("input",)}
# Where an object keeps the text that it stands for.
TEXT_KEYS = (
    *("text", "passage_text", "passage", "content", "contents", "page_content", "body"),
    *("answer", "answer_text", "document", "context", "contexts", "paragraph_text"),
)
METADATA = _table("metadata meta")

_SIDES: dict[str, Role] = {
    **dict.fromkeys(["positive", "positives", "pos", "chosen"], "positive"),
    **dict.fromkeys(["negative", "negatives", "neg", "negs", "hardneg", "hardnegs"], "negative"),
    **dict.fromkeys(["negativo", "negativos", "rejected"], "negative"),
    **dict.fromkeys(_table("negativ négatif négatifs негатив 负例 负样本 負例"), "negative"),
}
# Words that leave a side what it is, as in `hard_negative_text`.
_QUALIFIERS = _table("""
    hard easy soft random mined bm25 text texts passage passages ctx ctxs doc docs document
    documents context contexts answer answers response responses example examples sample samples
    sentence sentences chunk chunks content list messages conversation conversations
""")
_WRONG = _table("wrong incorrect irrelevant bad")
# Words that make a column a fact about a negative, as in `negative_ids`.
_FACTS = _table("""
    id ids idx index indices pid pids score scores rank ranks title titles url urls type types
    source model count num is has votes feedback reason rating review reviews prompt keywords
    category label labels at by date
""")


class KnownName(NamedTuple):
    role: Role
    rank: int  # the lowest is best
    family: str  # the same for `positive_1` and `positive_2`
    number: int = -1


def per_name(function: Callable[[str], T]) -> Callable[[str], T]:
    """Caches a function of a name. Any cell may be tried as a name, so long ones are cut."""
    cached = lru_cache(maxsize=4096)(function)
    return wraps(function)(lambda name: cached(name[-_LONGEST_NAME:]))


@per_name
def words_of(name: str) -> tuple[str, ...]:
    """The words of a name, or of the last part of a dotted one: `hardNeg2` has three."""
    last = _DOTTED_NUMBER.sub("_", name).rstrip(". ").rpartition(".")[2]
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?<![Bb][Mm])(?=\d)", " ", last)
    return tuple(_WORD.findall(plain(spaced)))


@per_name
def known_name(name: str) -> KnownName | None:
    """The role that a column has by its name alone. One inside an object ranks below the rest."""
    if name.count(" ") > 5:  # a sentence, whose last word may follow a full stop
        return _known_word(plain(name), ())
    outer, dot, _ = _DOTTED_NUMBER.sub("_", name).rstrip(". ").rpartition(".")
    whole = "_".join(words := words_of(name))
    found = _known_word(plain(name), ()) or _known_word(whole, words)
    if not (found and dot):
        return found
    is_part = is_under_metadata(name) or (known_name(outer) and whole != "user_turn")
    return None if is_part or len(whole) == 1 else found._replace(rank=found.rank + 1000)


def _known_word(name: str, words: tuple[str, ...]) -> KnownName | None:
    tables: dict[Role, dict[str, int]] = {
        "anchor": ANCHORS,
        "positive": POSITIVES,
        "negative": NEGATIVES,
    }
    for role, table in tables.items():
        if name in table:
            return KnownName(role, table[name], name)
        if (bare := name.removesuffix("_text")) in table and words:
            return KnownName(role, table[bare] + 100, bare)
    number = int(words[-1]) if words and re.fullmatch("[0-9]{1,6}", words[-1]) else -1
    words = words[:-1] if number >= 0 else words
    family = "_".join(words)
    if family in ("negative", "positive", "pos"):
        role = _SIDES[family]
        return KnownName(role, tables[role].get(f"{family}_#", 0), family, number)
    if family in ("answer", "response") and number >= 0:
        return KnownName("positive", 100, f"{family}_#", number)
    sides = [word for word in words if word not in _QUALIFIERS]
    if len(sides) == 1 and sides[0] in _SIDES:
        return KnownName(_SIDES[sides[0]], 100, family, number)
    return None


def role_of(name: str) -> Role | None:
    return known.role if (known := known_name(name)) else None


def may_be_negatives(name: str) -> bool:
    """Whether the name speaks of negatives in a way that `known_name` cannot be sure of."""
    words = words_of(name)
    if "rejected" in words:  # a sure name, but only beside `chosen`
        return "." not in name and role_of(name) == "negative"
    speaks = any(_SIDES.get(word) == "negative" for word in words)
    speaks |= "_".join(word for word in words if word not in _QUALIFIERS) in MISMATCH
    speaks |= len(words) > 1 and words[0] in _WRONG and words[1] in _QUALIFIERS
    speaks |= not {"distractor", "distractors"}.isdisjoint(words)
    return speaks and "." not in name and not known_name(name) and not _FACTS.keys() & words


@per_name
def heads_negatives(key: str) -> bool:
    """Whether the records under this key are said to be no matches, as by `negative_pairs`."""
    return role_of(key) == "negative" or may_be_negatives(key)


def is_under_metadata(name: str) -> bool:
    return any(plain(part) in METADATA for part in name.split(".")[:20])


def is_choice(name: str) -> bool:
    """Whether it names the choices of a multiple-choice question, or one of them."""
    pattern = r"[a-h]|(options?|choices?|answer|ans|opt?|alternativ[ae]|选项)_?[a-h0-9]"
    whole = "_".join(words_of(name))
    return whole in _CHOICE_LISTS or re.fullmatch(pattern, whole) is not None


_CHOICE_LISTS = _table("options choices alternatives alternativas endings 选项")
CHOICE_INDEX = re.compile(
    "(positive|pos|gold|correct|answer|relevant|best)_(idx|index|indices)"
    "|(correct|right|best|better|preferred|winner)(_(answer|response|option))?(_(id|idx|index))?"
)
CHOICE_KEYS = _table("""
    answer answers answer_key answer_idx answer_index correct correct_answer correct_option
    right_answer key label gold cop solution target gabarito resposta 答案
""")


class Judging(Enum):
    """What a column's name says that its values are."""

    SCORE = auto()  # numbers, the higher the better
    LABEL = auto()  # yes and no, or numbered classes
    FLAG = auto()  # a verdict only if it holds yes and no
    INVERTED = auto()  # yes means that the row is no match
    MAYBE = auto()  # a verdict only if it tells the rows of one anchor apart
    UNNAMED = auto()  # a position, in a table with no header
    NEVER = auto()


_JUDGING = {
    Judging.SCORE: """
        score scores relevance relevancy rel qrel similarity sim relatedness relevanz pertinence
        relevância rilevanza puntuación pontuação релевантность оценка 得分 分数 相关性 相似度
        スコア 점수
    """,
    Judging.LABEL: """
        label labels relevant target targets judgement judgment judgements judgments verdict gold
        ground_truth entailment etiqueta rótulo étiquette etiket relevante pertinent метка
        标签 標籤 相关 是否相关 ラベル 라벨 레이블
    """,
    Judging.FLAG: """
        selected match matches matched correct is_duplicate duplicate similar paraphrase
        is_related is_positive positive is_answer has_answer answerable is_best is_gold
        is_supporting is_right
    """,
    Judging.INVERTED: """
        impossible unanswerable irrelevant not_relevant is_negative negative no_answer incorrect
        wrong mismatch unrelated hallucinated hallucination is_bad
    """,
    Judging.MAYBE: """
        class y grade rating rank distance helpful useful accepted valid ok good value flag click
        clicked result annotation vote keep feedback stars quality bewertung nota valoración
        calificación avaliação évaluation voto ocena 评分 評価 평점
    """,
    Judging.NEVER: "sentiment polarity tone emotion tags",
}
_JUDGING_NAMES = {name: kind for kind, names in _JUDGING.items() for name in _table(names)}


def judging(name: str) -> Judging | None:
    """Goes by the name's last words, as in `gold_label`, or its first, as in `score_bm25`."""
    words = [word for word in words_of(name) if not word.isdecimal()]
    if not words:
        return Judging.UNNAMED if name.isdecimal() else None
    for ending in (words[-2:], words[-1:]):
        if kind := _JUDGING_NAMES.get("_".join(ending)):
            return kind
    leads = words[0] in ("label", "score", "relevance", "similarity")
    return _JUDGING_NAMES[words[0]] if leads and not _FACTS.keys() & words[1:] else None


# Words that are a verdict under any name.
MATCH = frozenset(
    _table("""
    relevant highly_relevant match entailment entails entailed positive pos correct similar
    paraphrase relevante pertinent релевантно 相关 匹配 richtig correcto correto corretto 正确 正解
    👍 thumbs_up
    """)
)
MISMATCH = frozenset(
    _table("""
    irrelevant not_relevant non_relevant nonrelevant no_match not_match non_match mismatch
    contradiction contradicts not_entailment non_entailment negative neg hard_negative incorrect
    wrong unrelated not_related dissimilar not_similar not_duplicate not_paraphrase irrelevante
    nicht_relevant non_pertinent нерелевантно 不相关 不匹配 incorrecto incorreto errado sbagliato
    不正确 不正解 👎 thumbs_down
    """)
)
YES = MATCH | frozenset(
    _table("""
    1 true t yes y sim sí ja oui да 是 はい wahr vrai verdadeiro right related duplicate
    good up pass accept accepted like ✓ ✔ ✅
    """)
)
NO = MISMATCH | frozenset(
    _table("""
    0 false f no n não nein non нет 否 いいえ falsch faux falso neutral
    bad down fail reject rejected dislike ✗ ✘ ❌
    """)
)
