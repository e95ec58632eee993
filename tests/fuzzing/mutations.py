"""Seeded damage to bytes, which favours what parsers trip on."""

import hashlib
import re
import struct

NUMBER = re.compile(rb"-?\d+(?:\.\d+)?")
NUMBERS = [
    *(b"%d" % number for number in (0, 1, -1, 2, 15, 16, 63, 64, 65, 127, 128, 255, 256, 16384)),
    *(b"%d" % (2**bits + more) for bits in (15, 31, 32, 63, 64) for more in (-1, 0)),
    *b"0.5 -0.0 1e308 -1e308 1e-320 1e999 -99 NaN Infinity -Infinity null true [] {} 1,5".split(),
    b"9" * 5000,
]
PIECES = [
    *(bytes([byte]) for byte in b' \t\n\r\0\x0b\x1f\x85\xa0\xff"\\=#,'),
    *b"<s> </s> <unk> <eps> \\end\\ \\data\\ \\2-grams: \xef\xbb\xbf \xed\xa0\x80".split(),
    "水\u2028".encode(),
    b"x" * 9,
]


def mutate(data, chance):
    for _ in range(chance.choice([1, 1, 1, 2, 3, 8])):
        at, other = (chance.randrange(len(data) + 1) for _ in range(2))
        reach, lines = chance.choice([1, 1, 4, 40]), data.split(b"\n")
        match chance.randrange(8):
            case 0 | 1 | 2:
                data = change_number(data, chance)
            case 3:
                data = data[:at] + chance.choice(PIECES) + data[at + chance.randrange(2) :]
            case 4:
                data = data[:at] + data[at + reach :] if chance.randrange(8) else data[:at]
            case 5:
                data = data[:at] + data[other : other + reach] + data[at:]
            case 6:
                data = data[:at] + chance.randbytes(1) + data[at + 1 :]
            case 7:
                lines[chance.randrange(len(lines))] = chance.choice([b"", chance.choice(lines)])
                data = b"\n".join(lines)
    return data


def change_number(data, chance):
    numbers = list(NUMBER.finditer(data))
    if not numbers:
        return data
    old = chance.choice(numbers)
    new = chance.choice([chance.choice(NUMBERS), chance.choice(numbers)[0]])
    return data[: old.start()] + new + data[old.end() :]


def mutate_container(data, chance):
    """With the header's length and the checksum repaired, so that the later checks are reached."""
    stop = 8 + struct.unpack_from("<Q", data)[0]
    fixed = data.index(b',"version"')
    rest, body = data[fixed:stop], bytearray(data[stop:])
    match chance.randrange(6):
        case 0:
            rest = mutate(rest, chance)
        case 1 | 2:
            rest = change_number(rest, chance)
        case 3:  # one name in another's place
            old, new = chance.choices(list(re.finditer(rb"[A-Za-z][\w./-]*", rest)), k=2)
            rest = rest[: old.start()] + new[0] + rest[old.end() :]
        case _:  # each array is as likely as any other, however small
            places = re.findall(rb'"data_offsets":\[(\d+),(\d+)\]', rest)
            first, last = map(int, chance.choice(places))
            for _ in range(chance.choice([1, 1, 2, 20]) * (last > first)):
                body[chance.randrange(first, last)] = chance.choice(b"\0\1\x0f\x10\x40\x7f\x80\xff")
    header = re.sub(rb"[0-9a-f]{64}", b"0" * 64, data[8:fixed]) + rest
    header += b" " * (-len(header) % 8)
    blank = struct.pack("<Q", len(header)) + header + body
    return blank.replace(b"0" * 64, hashlib.sha256(blank).hexdigest().encode(), 1)
