"""The records of the four files. Only this module and `enquiry_records` know their columns."""

from absa_bridge.formats.charset import CHARACTERS
from absa_bridge.formats.common import Kind, Mode
from fixed_width import Choice, Constant, Date, Digits, FreeText, Identifier, Number, Record, Signed, Text

SERVICE_IDS: dict[str, Kind] = {"020": "eft", "001": "debit_order"}
PAYMENT_TYPES: dict[str, Kind] = {"10": "eft", "50": "debit_order"}
CONTRA_TYPES: dict[str, Kind] = {"12": "eft", "52": "debit_order"}

_MODES: dict[str, Mode] = {"L": "live", "T": "test"}
_STATEMENT_MODES: dict[str, Mode] = {"P": "live", "T": "test"}
VERDICTS = {"ACCEPTED": True, "REJECTED": False}


# Around every INPUT, REPLY and OUTPUT


class Transmitted(Record, length=198):
    mode = Choice(4, _MODES)


class OurHeader(Transmitted):
    record_id = Constant(1, "000")
    date = Date(5, 8)
    client_code = Digits(13, 5)
    client_name = Text(18, 30, alphabet=CHARACTERS)
    transmission = Number(48, 7)
    destination = Digits(55, 5, default="00000")
    reference = Text(179, 20, alphabet=CHARACTERS)


class BankHeader(Transmitted):
    record_id = Constant(1, "000")
    date = Date(5, 8)
    sender = Digits(13, 5, default="00000")
    client_name = FreeText(18, 30)
    bank_counter = Text(48, 7)
    client_code = Digits(55, 5)
    reference = Text(179, 20, default="")


class Trailer(Transmitted):
    record_id = Constant(1, "999")
    records = Number(5, 9)


# INPUT


class InSet(Transmitted):
    kind = Choice(1, SERVICE_IDS)


class SetHeader(InSet):
    record_type = Constant(5, "04")
    user_code = Text(7, 4, alphabet=CHARACTERS)
    created = Date(11, 6)
    purge_date = Date(17, 6)
    first_action_date = Date(23, 6)
    last_action_date = Date(29, 6)
    first_sequence = Number(35, 6)
    generation = Number(41, 4)
    service = Text(45, 10)
    echo_accepted = Text(55, 1, default="Y")
    correct_account_types = Text(56, 1, default="Y")


class Transfer(InSet):
    own_branch = Digits(7, 6)
    own_account = Identifier(13, 11)
    user_code = Text(24, 4, alphabet=CHARACTERS)
    sequence = Number(28, 6)
    branch_code = Digits(34, 6)
    account_number = Identifier(40, 11)
    account_type = Number(51, 1)
    amount_cents = Number(52, 11)
    action_date = Date(63, 6)
    entry_class = Number(69, 2)


class Payment(Transfer):
    record_type = Choice(5, PAYMENT_TYPES)
    tax_code = Text(71, 1, default="0")
    short_name = Text(75, 10, alphabet=CHARACTERS)
    reference = Text(85, 20, alphabet=CHARACTERS)
    name = Text(105, 30, alphabet=CHARACTERS)
    long_account = Identifier(135, 20, default="0")
    institution = Text(171, 2, default="21")


class SetContra(Transfer):
    record_type = Choice(5, CONTRA_TYPES)
    entry_class = Number(69, 2, default=10)
    filler = Text(71, 4, default="0000")
    reference = Text(75, 30, alphabet=CHARACTERS)


class SetTrailer(InSet):
    record_type = Constant(5, "92")
    user_code = Text(7, 4, alphabet=CHARACTERS)
    first_sequence = Number(11, 6)
    last_sequence = Number(17, 6)
    first_action_date = Date(23, 6)
    last_action_date = Date(29, 6)
    debit_count = Number(35, 6)
    credit_count = Number(41, 6)
    contra_count = Number(47, 6)
    debit_cents = Number(53, 12)
    credit_cents = Number(65, 12)
    hash_total = Number(77, 12)


# REPLY


class TransmissionStatus(Transmitted):
    record_id = Constant(1, "900")
    service_id = Constant(5, "000")
    label = Text(9, 12, default="TRANSMISSION")
    client_code = Digits(22, 5)
    dash = Text(27, 1, default="-")
    transmission = Number(28, 7)
    accepted = Choice(36, VERDICTS)


class TransmissionMessage(Transmitted):
    record_id = Constant(1, "901")
    service_id = Constant(5, "000")
    code = Digits(9, 5)
    dash = Text(14, 1, default="-")
    text = FreeText(15, 50)


class SetStatus(Transmitted):
    record_id = Constant(1, "900")
    kind = Choice(5, SERVICE_IDS)
    label = Text(9, 12, default="ACB USER SET")
    user_code = Text(22, 4)
    first_dash = Text(26, 1, default="-")
    generation = Number(27, 7)
    second_dash = Text(34, 1, default="-")
    last_sequence = Number(35, 6)
    accepted = Choice(42, VERDICTS)


class SetMessage(Transmitted):
    record_id = Constant(1, "901")
    kind = Choice(5, SERVICE_IDS)
    user_code = Text(9, 4)
    first_slash = Text(13, 1, default="/")
    generation = Number(14, 7)
    second_slash = Text(21, 1, default="/")
    sequence = Number(22, 6)
    code = Digits(29, 5)
    dash = Text(34, 1, default="-")
    text = FreeText(35, 60)


class Echo(Transmitted):
    """An accepted INPUT record again, less its last four columns, which are spaces."""

    record_id = Constant(1, "903")
    record = FreeText(5, 194)


class PaymentEcho(Record, length=198):
    """What we read of an echo of a payment."""

    user_code = Text(Echo.record.offset + Payment.user_code.offset + 1, 4)
    amount_cents = Number(Echo.record.offset + Payment.amount_cents.offset + 1, 11)


# OUTPUT


class UserHeader(Transmitted):
    record_id = Constant(1, "010")
    user_code = Text(5, 4)
    bank_generation = Number(9, 7)
    service = Text(16, 2)


class ReturnsHeader(Transmitted):
    redirects = Choice(1, {"011": False, "016": True})
    user_code = Text(5, 4)
    own_branch = Digits(9, 6)
    own_account = Identifier(15, 16)
    own_account_type = Number(31, 2, default=1)
    action_date = Date(33, 8)


class Returned(Transmitted):
    kind = Choice(5, PAYMENT_TYPES)
    transmission_date = Date(7, 8)
    sequence = Number(15, 6)
    branch_code = Digits(21, 6)
    account_number = Identifier(27, 16)
    amount_cents = Number(43, 11)
    reference = FreeText(54, 30)
    name = FreeText(114, 30)


class UnpaidItem(Returned):
    record_id = Constant(1, "013")
    reason = Digits(84, 3)
    qualifier = Digits(87, 5)
    bank_sequence = Number(92, 6, default=0)


class RedirectItem(Returned):
    record_id = Constant(1, "017")
    new_branch_code = Digits(84, 6)
    new_account_number = Identifier(90, 16)
    new_account_type = Number(106, 2)
    bank_sequence = Number(108, 6, default=0)


class ReturnsTrailer(Transmitted):
    """014 closes unpaids, 018 redirects, and 019 a user code."""

    record_id = Digits(1, 3)
    debit_count = Number(5, 9)
    credit_count = Number(14, 9)
    hash_total = Number(23, 18)
    debit_cents = Number(41, 14)
    credit_cents = Number(55, 14)


# STATEMENT


class StatementHeader(Record, length=550):
    record_id = Constant(1, "0" * 20)
    mode = Choice(21, _STATEMENT_MODES)
    date = Date(22, 8)
    client_code = Digits(30, 5)
    client_name = FreeText(35, 30)
    destination = Text(65, 5)
    generation = Text(516, 9)


class OfAccount(Record, length=550):
    account = Identifier(2, 19)
    number = Number(21, 5)
    page = Text(26, 5, default="00001")


class AccountHeader(OfAccount):
    record_id = Constant(1, "1")
    date = Date(31, 8)
    opening_cents = Signed(81, 18)


class AccountLine(OfAccount):
    record_id = Constant(1, "2")
    processing_date = Date(31, 8)
    effective_date = Date(39, 8)
    cheque = Text(47, 9, default="0" * 9)
    reference_number = Text(56, 9, default="0" * 9)
    amount_cents = Signed(65, 16)
    balance_cents = Signed(81, 18)
    description = FreeText(99, 50)
    reference = FreeText(149, 30)
    code = Text(179, 4, default="")
    function = Text(183, 4, default="")
    event = Text(219, 9, default="0" * 9)
    line_number = Text(228, 9, default="0" * 9)


class AccountsTrailer(Record, length=550):
    record_id = Constant(1, "8" + "9" * 19)
    net_cents = Signed(65, 18)
    records = Number(190, 10)


class StatementTrailer(Record, length=550):
    record_id = Constant(1, "9" * 20)
    mode = Choice(21, _STATEMENT_MODES)
    date = Date(22, 8)
    records = Number(190, 10)
    generation = Text(516, 9, default="")
