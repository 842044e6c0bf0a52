package api

import (
	"testing"
	"time"
)

func TestSecondsBoundATime(t *testing.T) {
	tests := map[string]struct {
		time      time.Time
		of, after Second
	}{
		"no time":             {},
		"a whole second":      {time.Unix(100, 0), 100, 101},
		"the end of a second": {time.Unix(100, 999_999_999), 100, 101},
	}
	for name, test := range tests {
		if of, after := SecondOf(test.time), SecondAfter(test.time); of != test.of || after != test.after {
			t.Errorf("%s: from %d until %d, want from %d until %d", name, of, after, test.of, test.after)
		}
	}
}

func TestBefore(t *testing.T) {
	if !Before(0).Empty() {
		t.Errorf("the time before no time is %v, want none", Before(0))
	}
	if !(Period{2, 10}).Within(Before(10)) || (Period{10, 11}).Overlaps(Before(10)) {
		t.Errorf("the time before 10 is %v", Before(10))
	}
}

func TestPeriods(t *testing.T) {
	tests := map[string]struct {
		p, other         Period
		overlaps, within bool
		joined           Period
	}{
		"both empty":              {},
		"empty":                   {other: Period{10, 20}, joined: Period{10, 20}},
		"beside an empty one":     {p: Period{10, 20}, joined: Period{10, 20}},
		"empty, beside an open":   {other: Period{From: 10}, joined: Period{From: 10}},
		"apart":                   {Period{10, 20}, Period{30, 40}, false, false, Period{10, 40}},
		"adjacent":                {Period{10, 20}, Period{20, 30}, false, false, Period{10, 30}},
		"one second in common":    {Period{10, 21}, Period{20, 30}, true, false, Period{10, 30}},
		"the same":                {Period{10, 20}, Period{10, 20}, true, true, Period{10, 20}},
		"inside":                  {Period{12, 13}, Period{10, 20}, true, true, Period{10, 20}},
		"a second too early":      {Period{9, 20}, Period{10, 20}, true, false, Period{9, 20}},
		"a second too late":       {Period{10, 21}, Period{10, 20}, true, false, Period{10, 21}},
		"inside an open one":      {Period{10, 20}, Period{From: 10}, true, true, Period{From: 10}},
		"before an open one":      {Period{10, 20}, Period{From: 20}, false, false, Period{From: 10}},
		"open, and begins inside": {Period{From: 19}, Period{10, 20}, true, false, Period{From: 10}},
		// Nothing is known of the time to come, so a period that has not ended is within none.
		"both open": {Period{From: 20}, Period{From: 10}, true, false, Period{From: 10}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			p, other := test.p, test.other
			if p.Overlaps(other) != test.overlaps || other.Overlaps(p) != test.overlaps {
				t.Errorf("they overlap: %t and %t, want %t", p.Overlaps(other), other.Overlaps(p), test.overlaps)
			}
			if p.Within(other) != test.within {
				t.Errorf("within: %t, want %t", p.Within(other), test.within)
			}
			if p.Join(other) != test.joined || other.Join(p) != test.joined {
				t.Errorf("joined: %d and %d, want %d", p.Join(other), other.Join(p), test.joined)
			}
		})
	}
}
