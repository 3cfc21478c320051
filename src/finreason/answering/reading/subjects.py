"""What a question in normal form is about, by its words alone."""

import re

# Words that ask or calculate, and so name no subject.
ASKING = """about add added after all also amount and annual are average been before between both can change combined
company decline decrease did difference divided does dollar drop during each end ended equal exceed fall fell figure
first fiscal for fraction from greater grew grow growth had has have higher how increase into its larger last later
less lower lowest made many maximum mean million billion thousand minimum minus more much multiplied net next number
over percent period plus portion previous prior proportion rate ratio relation report represent rise rose same second
share smaller sum than that the their then there these this those three times together total two value variation
versus was were what when which will with would year"""
_LOOKS_BACK = re.compile(
    r"^(?:and|so|then|but|now|plus|minus|times|includ|exclud|add)|\b(?:about|that|this|these|those|it|its|they|them|their|then|same|also|too"
    r"|both|first|second|former|latter|previous|prior|before|earlier|next|following|later|above|result|answer|again)\b"
)


def subject_of(question: str) -> set[str]:
    return stems(question) - _ASKING_STEMS


def stands_alone(question: str) -> bool:
    """It names its subject and has no word that points back."""
    return bool(subject_of(question)) and not _LOOKS_BACK.search(question)


def stems(text: str) -> set[str]:
    return {re.sub(r"(?<=[sx])es$|(?<!s)s$", "", word)[:5] for word in re.findall(r"[a-z]{3,}", text)}


_ASKING_STEMS = stems(ASKING)
