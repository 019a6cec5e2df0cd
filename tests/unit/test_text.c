// SPDX-License-Identifier: GPL-2.0
#include "base/text.h"
#include "support.h"

static void outside_text_cannot_act_on_a_terminal(void **state)
{
	static const char *const rows[][2] = {
		{ "tr\xc3\xa4y \xf0\x9f\x92\xa7", "tr\xc3\xa4y \xf0\x9f\x92\xa7" },
		{ "a\x1b[2J\r\n\x7f", "a?[2J???" },
		{ "\xc2\x9bm \x9bm", "?m ?m" }, /* CSI, as UTF-8 and as one byte */
		{ "\xe2\x80\xaez", "?z" }, /* right-to-left override */
		{ "\xc0\x9b \xed\xa0\x80 \xe2\x82", "?? ??? ??" },
	};
	char out[64];

	array_for_each(row, rows, ARRAY_SIZE(rows)) {
		assert_true(nvl_text_set(out, (*row)[0]));
		assert_string_equal(out, (*row)[1]);
	}
}

static void long_text_is_cut_between_characters(void **state)
{
	char out[5];

	assert_false(nvl_text_set(out, "abc\xc3\xa4"));
	assert_string_equal(out, "abc");
	assert_true(nvl_text_set(out, "ab\xc3\xa4"));
}

static void rates_have_three_digits_and_decimal_units(void **state)
{
	assert_string_equal(nvl_rate_text(0).text, "0 B/s");
	assert_string_equal(nvl_rate_text(NAN).text, "-");
	assert_string_equal(nvl_rate_text(51.2e9).text, "51.2 GB/s");
	assert_string_equal(nvl_rate_text(999.6e9).text, "1.00 TB/s");
	assert_string_equal(nvl_rate_text(99.96e6).text, "100 MB/s");
}

static void durations_are_read_as_typed(void **state)
{
	static const char *const wrong[] = {
		"", "s", "-1", "1e3", "nan", "1,5", "5 weeks", "1.2.3"
	};
	s64 ms;

	assert_true(nvl_parse_duration("0.1", &ms) && ms == 100);
	assert_true(nvl_parse_duration("250ms", &ms) && ms == 250);
	assert_true(nvl_parse_duration("21 min", &ms) && ms == 1260000);
	assert_true(nvl_parse_duration("2H", &ms) && ms == 7200000);
	assert_true(nvl_parse_duration(nvl_duration_text(34560000000).text, &ms) &&
		    ms == 34560000000);
	array_for_each(text, wrong, ARRAY_SIZE(wrong))
		assert_false(nvl_parse_duration(*text, &ms));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(outside_text_cannot_act_on_a_terminal),
		cmocka_unit_test(long_text_is_cut_between_characters),
		cmocka_unit_test(rates_have_three_digits_and_decimal_units),
		cmocka_unit_test(durations_are_read_as_typed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
