package window

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

var clock = regexp.MustCompile(`^(\d{1,2})(?:[:.](\d\d))?(am|pm)?$`)

func parseDays(word string) (days, bool) {
	switch word {
	case "always", "daily", "*":
		return everyDay, true
	case "weekday", "weekdays":
		word = "mon-fri"
	case "weekend", "weekends":
		word = "sat-sun"
	}
	first, last, isRange := strings.Cut(word, "-")
	if !isRange {
		last = first
	}
	from, fromOK := parseDay(first)
	to, toOK := parseDay(last)
	set := days(1) << to
	for day := from; day != to; day = (day + 1) % 7 {
		set |= 1 << day
	}
	return set, fromOK && toOK
}

func parseDay(word string) (time.Weekday, bool) {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if len(word) >= 2 && strings.HasPrefix(strings.ToLower(day.String())+"s", word) {
			return day, true
		}
	}
	return 0, false
}

func parseSpan(word string) (span, bool) {
	first, last, _ := strings.Cut(word, "-")
	from, fromOK := parseClock(first)
	to, toOK := parseClock(last)
	// "2-4pm" would silently start at two in the morning.
	alike := strings.HasSuffix(first, "m") == strings.HasSuffix(last, "m")
	if !fromOK || !toOK || !alike || from == to || from == minutesPerDay {
		return span{}, false
	}
	if to < from {
		// "9-5" may end in the afternoon or in the morning.
		if from <= 12*60 && !strings.HasSuffix(last, "m") && !strings.HasPrefix(last, "0") {
			return span{}, false
		}
		to += minutesPerDay
	}
	return span{from, to}, true
}

func parseClock(word string) (minutes int, ok bool) {
	match := clock.FindStringSubmatch(word)
	if match == nil {
		return 0, false
	}
	hour, _ := strconv.Atoi(match[1])
	minute, _ := strconv.Atoi(cmp.Or(match[2], "0"))
	if half := match[3]; half != "" {
		if hour < 1 || hour > 12 {
			return 0, false
		}
		hour %= 12
		if half == "pm" {
			hour += 12
		}
	}
	minutes = hour*60 + minute
	return minutes, minute < 60 && minutes <= minutesPerDay
}

func parseZone(word string) (*time.Location, bool) {
	for _, name := range []string{word, titleCase(word), strings.ToUpper(word)} {
		// The pod's own zone is nothing that a user can know.
		if zone, err := time.LoadLocation(name); err == nil && !strings.HasPrefix(strings.ToLower(name), "local") {
			return zone, true
		}
	}
	return nil, false
}

func titleCase(name string) string {
	startsWord := true
	return strings.Map(func(r rune) rune {
		convert := unicode.ToLower
		if startsWord {
			convert = unicode.ToUpper
		}
		startsWord = !unicode.IsLetter(r)
		return convert(r)
	}, name)
}
