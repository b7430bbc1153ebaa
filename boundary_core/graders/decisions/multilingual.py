"""Which languages `model` reads. Its encoder knows more, but only these have been fitted and measured."""

from functools import cache

from boundary_core.graders.runtime.spec import models_extra

READABLE = {
    "en": "English",
    "de": "German",
    "fr": "French",
    "es": "Spanish",
    "pt": "Portuguese",
    "it": "Italian",
    "nl": "Dutch",
    "ru": "Russian",
    "ja": "Japanese",
    "ko": "Korean",
    "zh": "Chinese",
}
# In log odds. A short question in Spanish can look a little more like Galician.
_BENEFIT_OF_DOUBT = 4.0


class Identifier:
    def __init__(self) -> None:
        with models_extra():
            from py3langid.langid import MODEL_FILE, LanguageIdentifier  # type: ignore[import-untyped]

        # The library's shared identifier could be reconfigured by the host.
        self._identifier = LanguageIdentifier.from_model_file(MODEL_FILE)

    def is_readable(self, text: str) -> bool:
        ranking: list[tuple[str, float]] = self._identifier.rank(text)
        likely = ranking[0][1] - _BENEFIT_OF_DOUBT
        # With nothing to go by, every language is equally likely.
        known = ranking[len(ranking) // 2][1] < ranking[0][1]
        return known and any(language in READABLE and odds >= likely for language, odds in ranking)


load_identifier = cache(Identifier)
