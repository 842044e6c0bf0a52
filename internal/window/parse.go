package window

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// maxLength bounds the work of evaluating a window.
const maxLength = 512

var (
	errForm = errors.New(`write days, times on the 24-hour clock and a zone, ` +
		`such as "Mon-Fri 02:00-04:00 Europe/Berlin"`)
	errCron    = fmt.Errorf("this is no cron schedule; %w", errForm)
	errPairing = errors.New(`it is unclear which times belong to which days: write days and then times, ` +
		`with ";" between the ranges, such as "Sat,Sun; daily 22:00-06:00"`)
	errZones = errors.New(`it is unclear which zone belongs to which times: give each range its own, ` +
		`with ";" between the ranges`)

	dash = regexp.MustCompile(`(?i)[ \t]*[-–—][ \t]*|[ \t]+to[ \t]+`)
	noon = regexp.MustCompile(`(?i)(\d) +([ap]m)\b`)
	word = regexp.MustCompile(`,|[^\s\pZ,"'()]+`)
)

// Parse reads a window. Days default to all, times to the whole day, and the zone to UTC.
// The days, times and zone of a range may come in any order. Text with two readings is refused.
func Parse(text string) (Window, error) {
	if len(text) > maxLength {
		return nil, fmt.Errorf("write at most %d characters", maxLength)
	}
	if strings.Count(text, "*") > 1 && !strings.ContainsFunc(text, unicode.IsLetter) {
		return nil, errCron
	}
	var w Window
	var zones []*time.Location
	for part := range strings.SplitSeq(dash.ReplaceAllString(noon.ReplaceAllString(text, "$1$2"), "-"), ";") {
		ranges, err := splitRanges(part)
		if err != nil {
			return nil, err
		}
		for _, r := range ranges {
			clauses, err := r.clauses()
			if err != nil {
				return nil, err
			}
			w = append(w, clauses...)
			if r.zone != nil &&
				!slices.ContainsFunc(zones, func(z *time.Location) bool { return z.String() == r.zone.String() }) {
				zones = append(zones, r.zone)
			}
		}
	}
	return w.withDefaults(zones)
}

// withDefaults fills in what the clauses leave out, given all the zones that are named.
func (w Window) withDefaults(zones []*time.Location) (Window, error) {
	lacksDays := func(c clause) bool { return c.days == 0 }
	lacksTimes := func(c clause) bool { return len(c.spans) == 0 }
	switch {
	case len(w) == 0:
		return nil, errForm
	case slices.ContainsFunc(w, lacksDays) && slices.ContainsFunc(w, lacksTimes):
		return nil, errPairing
	case len(zones) > 1 && slices.ContainsFunc(w, func(c clause) bool { return c.zone == nil }):
		return nil, errZones
	}
	for i, c := range w {
		w[i].days = cmp.Or(c.days, everyDay)
		w[i].zone = cmp.Or(c.zone, cmp.Or(zones...), time.UTC)
		if lacksTimes(c) {
			w[i].spans = []span{{0, minutesPerDay}}
		}
	}
	return w, nil
}

// A group is a run of days, or a run of times.
type group struct {
	clause
	afterComma bool
}

func (g group) isDays() bool { return g.days != 0 }

// A timeRange is groups of days and of times in turn, with at most one zone.
type timeRange struct {
	groups []group
	zone   *time.Location
}

// splitRanges takes each line for a range if any has both days and times. Otherwise the lines are the parts of one.
func splitRanges(text string) ([]timeRange, error) {
	var ranges []timeRange
	for line := range strings.Lines(text) {
		more, err := scan(line)
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, more...)
	}
	if slices.ContainsFunc(ranges, func(r timeRange) bool { return len(r.groups) > 1 }) {
		return ranges, nil
	}
	return scan(text)
}

// scan groups the words. Where there are several zones, each ends a range.
func scan(text string) ([]timeRange, error) {
	var ranges []timeRange
	var open timeRange
	words := word.FindAllString(text, -1)
	for i, word := range words {
		lower := strings.ToLower(word)
		next := group{afterComma: i > 0 && words[i-1] == ","}
		if d, ok := parseDays(lower); ok {
			next.days = d
			open.add(next)
		} else if s, ok := parseSpan(lower); ok {
			next.spans = []span{s}
			open.add(next)
		} else if zone, ok := parseZone(word); ok {
			open.zone = zone
			ranges = append(ranges, open)
			open = timeRange{}
		} else if word != "," {
			return nil, fmt.Errorf("%.40q is no day, clear time span or IANA zone; %w", word, errForm)
		}
	}
	switch {
	case len(ranges) == 1:
		for _, g := range open.groups {
			ranges[0].add(g)
		}
		return ranges, nil
	case len(ranges) > 1 && slices.ContainsFunc(ranges, func(r timeRange) bool { return len(r.groups) == 0 }):
		return nil, errZones
	}
	return append(ranges, open), nil
}

func (r *timeRange) add(next group) {
	if len(r.groups) == 0 || r.groups[len(r.groups)-1].isDays() != next.isDays() {
		r.groups = append(r.groups, next)
		return
	}
	last := &r.groups[len(r.groups)-1]
	last.spans = append(last.spans, next.spans...)
	if last.days == everyDay || next.days == everyDay {
		// "Mon-Fri daily" means each of those days.
		last.days &= next.days
	} else {
		last.days |= next.days
	}
}

// clauses pairs the days with their times.
func (r timeRange) clauses() (clauses []clause, err error) {
	groups := r.groups
	if len(groups) > 2 && !groups[0].isDays() {
		return nil, errPairing
	}
	if n := len(groups); n > 2 && n%2 == 1 && !groups[n-1].afterComma {
		// In "Fri 22:00-02:00 Sat", the last day only says when the night ends.
		days, spans := groups[n-3].days, groups[n-2].spans
		if spans[len(spans)-1].to <= minutesPerDay || groups[n-1].days != (days<<1|days>>6)&everyDay {
			return nil, errPairing
		}
		groups = groups[:n-1]
	}
	for pair := range slices.Chunk(groups, 2) {
		c := clause{zone: r.zone}
		for _, g := range pair {
			c.days |= g.days
			c.spans = append(c.spans, g.spans...)
		}
		clauses = append(clauses, c)
	}
	return clauses, nil
}
