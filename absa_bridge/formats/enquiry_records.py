"""The records of account verification. An INPUT and the OUTPUT that answers it have the same ones."""

from absa_bridge.formats.charset import CHARACTERS
from absa_bridge.formats.common import ENQUIRY_ACCOUNT_DIGITS
from absa_bridge.formats.records import VERDICTS, Transmitted
from fixed_width import Choice, Constant, Digits, FreeText, Identifier, Number, Text

SET_ID, ENQUIRY_ID, CONTACT_ID, TRAILER_ID = RECORD_IDS = ("030", "031", "032", "039")


class EnquirySetHeader(Transmitted):
    record_id = Constant(1, SET_ID)
    generation = Number(5, 7)
    department = Text(12, 6, alphabet=CHARACTERS)


class InternalEnquiry(Transmitted):
    """About an Absa account. A request's `codes` are zeros, which in an answer mean a match."""

    record_id = Constant(1, ENQUIRY_ID)
    sequence = Number(5, 7)
    account_number = Identifier(12, ENQUIRY_ACCOUNT_DIGITS)
    id_number = Text(30, 13, alphabet=CHARACTERS)
    initials = FreeText(43, 3)
    surname = FreeText(46, 60)
    codes = Text(106, 8, default="0" * 8)
    reference = Text(114, 30, alphabet=CHARACTERS)


class ExternalEnquiry(InternalEnquiry):
    branch_code = Digits(144, 6)
    originating_bank = Text(150, 6, default="000060")
    ld_code = Text(156, 7)
    more_codes = Text(163, 12, default="0" * 12)
    contact_checks = Text(175, 3, default="")


class Contact(Transmitted):
    """Follows each enquiry in the later form. The defaults say that there are no details."""

    record_id = Constant(1, CONTACT_ID)
    sequence = Number(5, 7)
    mobile = FreeText(12, 12, default="+27000000000")
    email = FreeText(24, 100, default="NONE")
    codes = Text(124, 4, default="0000")


class EnquirySetTrailer(Transmitted):
    record_id = Constant(1, TRAILER_ID)
    enquiries = Number(5, 7)
    hash_total = Number(12, 18)


# REPLY


class EnquirySetStatus(Transmitted):
    record_id = Constant(1, "900")
    service_id = Constant(5, SET_ID)
    label = Text(9, 12, default="AHV USER SET")
    department = Text(27, 6)
    first_dash = Text(33, 1, default="-")
    generation = Number(34, 7)
    second_dash = Text(41, 1, default="-")
    accepted = Choice(42, VERDICTS)


class EnquirySetMessage(Transmitted):
    """No public file has one."""

    record_id = Constant(1, "901")
    service_id = Constant(5, SET_ID)
    generation = Number(16, 7)
    sequence = Number(41, 8)
    code = Digits(50, 5)
    text = FreeText(56, 50)
