import unittest

from durations import parse


class ParseTest(unittest.TestCase):
    def test_minutes_and_seconds(self):
        self.assertEqual(parse("2m5s"), 125)

    def test_hours(self):
        self.assertEqual(parse("1h30m"), 5400)

    def test_nonsense(self):
        with self.assertRaises(ValueError):
            parse("soon")
