import random
import time

import phonenumbers
import pytest

from unletter.redaction.kinds import KINDS, PHONE_DIGITS

SECRETS = {
    "email": [
        *("maria.okafor@example.com", "j_l+tag@mail.example.co.uk", "o'neil@my-shop.example"),
        *("maria@examplecom", "maria@example com", "maria @example.com", "maria@example,com"),
        *("maria©example.com", "maria(aexample.com", "maria@\nexample.com", "maria@example.\ncom"),
        *("maria.\nokafor@example.com", "élodie＠example.fr", "maria@my-\nshop.example"),
        "maria. okafor@example.com",
    ],
    "phone": [
        *("415-555-0132", "(415) 555-0132", "+44 (0)20 7946 0958", "06.12.34.56.78", "555 0142"),
        *(
            "4l5-555-O132",
            "415-5?5-0132",
            "030/1234567",
            "０３－１２３４－５６７８",
            "1-800-FLOWERS",
        ),
        *("+1 415 555 0132 ext. 204", "415-555-\n0132", "06.12 34.56.78", "+49 151\n2345 6789"),
    ],
    "card": [
        *("4111 1111 1111 1112", "4111-1111-1111-1111", "4111111111111111", "3782 822463 10005"),
        *(
            "4111 IIII 1111 1111",
            "55OO 0055 55 5559",
            "4111 1111\n1111 1111",
            "4111 **** **** 1111",
        ),
    ],
    "iban": [
        *("DE89 3704 0044 0532 0130 00", "GB29NWBK60161331926819", "NLO1 ABNA 0417 1643 00"),
        *("FR14 2004 1010 0505\n0001 3M02 606", "NO93 8601 1117 947"),
        "GB96 NWBK/6826 9536 8467 56",
    ],
    "ip": [
        *("192.168.0.1", "10.0.0.254:8080", "192.168.1O.1", "192.16810.1", "192,168.0. 1"),
        *("2001:db8::8a2e:370:7334", "fe80::1", "2001:0db8:85a3:0:0:8a2e:0370:7334"),
    ],
    "url": [
        *(
            "https://example.com/a/b?c=d#e",
            "www.example.org",
            "example.com/reset",
            "http:/x.example",
        ),
        *("https://example.com/\nreset?id=4", "httpsllexample.com", "ftp://me:pw@host.example/x"),
        *("http /wwwexample.com/anna", "www.example.delreset7id=33761c"),
    ],
}
INNOCENT = [
    *("Paid $1,240.50 on 2024-03-15 at 14:30:07.", "From 12/08/2023 to 15.09.2023", "Room 1204"),
    *("Total 1.234.567,89 or 1 240 000 €", "19.99 24.50 3.75", "2019-2024, pages 12-48", "v1.2.3"),
    *("Meet me @ noon. Ask @anna", "See notes.txt and/or call", "THE 24 HOUR SALE ENDS IN 3 DAYS"),
    *("Note: this is fine. It is", "1,234,567 people", "Order #482193", "std::vector at 10:15"),
]


def covered(kind, text):
    return {index for start, end in KINDS[kind](text) for index in range(start, end)}


@pytest.mark.parametrize("kind", SECRETS)
def test_a_secret_matches_however_it_was_misread_and_its_neighbours_do_not(kind):
    for secret in SECRETS[kind]:
        assert covered(kind, f"write to {secret} before noon") == {*range(9, 9 + len(secret))}, (
            secret
        )


@pytest.mark.parametrize(
    ("kind", "secret"),
    [
        ("card", "4324 9529 5663 9286"),
        ("card", "3782-822463-10005"),
        ("phone", "415-555-0132"),
        ("phone", "+44 20 7946 0958"),
        ("phone", "06 12 34 56 78"),
    ],
)
def test_no_single_slip_spares_a_number(kind, secret):
    for at in range(1, len(secret) - 1):
        for slip in ["", *" .-/?xOl", *":" * (kind == "card")]:
            for text in (secret[:at] + slip + secret[at + 1 :], secret[:at] + slip + secret[at:]):
                assert len(covered(kind, f"use {text} now")) >= len(text) - 2, text


def test_dates_amounts_and_prose_are_no_secrets():
    assert [(kind, text) for kind in KINDS for text in INNOCENT if covered(kind, text)] == []


def test_cards_and_phone_numbers_are_told_apart():
    assert not covered("phone", "Card 4111 1111 1111 1111")
    assert not covered("card", "415-555-0132 or +49 1512 3456 7890")
    assert not covered("card", "415-555-0132\n212-555-0187")


def test_every_countrys_phone_numbers_in_every_spelling():
    tried = 0
    for region in sorted(phonenumbers.SUPPORTED_REGIONS):
        for line_type in (
            phonenumbers.PhoneNumberType.FIXED_LINE,
            phonenumbers.PhoneNumberType.MOBILE,
        ):
            number = phonenumbers.example_number_for_type(region, line_type)
            for style in range(3) if number else ():
                spelt = phonenumbers.format_number(number, style)
                label = "Tel. " if sum(map(str.isdigit, spelt)) < PHONE_DIGITS else "Anna "
                assert covered("phone", f"{label}{spelt} today") == {*range(5, 5 + len(spelt))}, (
                    spelt
                )
                tried += 1
    assert tried > 1000


def test_no_text_takes_long():
    rng, started = random.Random(0), time.process_time()
    for letters in ("a.", "1.", "1 ", "a-\n", "A1 ", "a:", "a@.", "1,", "l1O", "w./", "a_ "):
        for text in (letters * 300, "".join(rng.choices(letters, k=600))):
            for spans in KINDS.values():
                list(spans(text + "!"))
    assert time.process_time() - started < 4
