"""Characters that look alike, which transcribers mix up and a network cannot tell apart."""

import contextlib
import unicodedata
from collections.abc import Collection, Iterator

# Each group looks the same in most type. Those that readers do tell apart, such as O and 0, are left out.
_GROUPS = (
    "AΑА BΒВ CС EΕЕ HΗН IΙІӀ JЈ KΚК MΜМ NΝ OΟО PΡР SЅ TΤТ XΧХ YΥҮ ZΖ ΓГ ΠП ΦФ "  # Latin, Greek and Cyrillic.
    "aа cсϲ eе iі jј oοо pр sѕ xх yу vν ëё ïї ßβ µμ ÐĐ şș ţț ŞȘ ŢȚ ǝəә "
    "'’ʼ´′᾽᾿ ‘ʻ` \"”″ ,‚ -‐‑−– —― ⸗=꞊ ~˜∼ ·∙⋅ °º˚ *∗ /⁄∕ |ǀ│ :∶꞉ «≪ »≫ "
    "كک يیى هھە ۀة ٠۰ ١۱ ٢۲ ٣۳ ٧۷ ٨۸ ٩۹ ׳' ״\" ー一 カ力 エ工 ロ口 ニ二 ヘへ"
)
# Looser: near enough for one's weights to be a good start for another's.
_SIMILAR = ("-‐‑‒–—―−⸗¬=", '"“”„‟″', "'’‘‚‛′ʼ`´", ".·•", "«‹<", "»›>", "ßẞB", "æa", "œo", "ıi", "ꝛr")


def look_alikes(characters: Collection[str]) -> list[list[str]]:
    """The groups of two or more of `characters` that are easily taken for each other."""
    groups = [[character for character in group if character in characters] for group in _GROUPS.split()]
    groups.append(sorted(character for character in characters if character.isspace()))
    for character in sorted(characters):
        # Full-width, half-width and Arabic positional forms.
        kind, _, codes = unicodedata.decomposition(character).partition(" ")
        if (
            kind in ("<wide>", "<narrow>", "<isolated>", "<initial>", "<medial>", "<final>")
            and " " not in codes
        ):
            plain = chr(int(codes, 16))
            if plain in characters and not plain.isspace():
                groups.append([plain, character])
    return [group for group in groups if len(group) > 1]


def similar_characters(character: str) -> Iterator[str]:
    """Characters that a model is likely to read in place of `character`, the nearest first."""
    decomposed = unicodedata.normalize("NFKD", character)
    for count in range(len(decomposed), 0, -1):
        yield unicodedata.normalize("NFC", decomposed[:count])
    with contextlib.suppress(KeyError):  # ø and ł do not decompose, but their names do.
        yield unicodedata.lookup(unicodedata.name(character, "").partition(" WITH ")[0])
    for group in _SIMILAR:
        if character in group:
            yield from group
    yield character.swapcase()
    yield decomposed[0].swapcase()


def is_invisible(character: str) -> bool:
    """Whether it is a control or format character."""
    return unicodedata.category(character) in ("Cc", "Cf")
