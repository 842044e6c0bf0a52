// Package window reads and evaluates the times of the week at which rollouts may start.
package window

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	minutesPerDay = 24 * 60
	// horizon is two weeks, since a clock change can skip one week's opening.
	horizon = 15 * 24 * time.Hour
)

// A Window is open whenever one of its clauses is.
type Window []clause

// A clause is some spans on some days, by the wall clock of a zone.
type clause struct {
	days  days
	spans []span
	zone  *time.Location
}

// days has a bit for each time.Weekday.
type days uint8

const everyDay days = 1<<7 - 1

func (d days) has(day time.Weekday) bool { return d&(1<<(day%7)) != 0 }

// A span is in minutes since midnight. One that runs over midnight ends beyond
// minutesPerDay, and belongs to the day on which it starts.
type span struct{ from, to int }

// String spells the window out, in a form that Parse reads alike.
func (w Window) String() string {
	var ranges []string
	for _, c := range w {
		var names, times []string
		for day := time.Monday; day < time.Monday+7; day++ {
			if c.days.has(day) {
				names = append(names, (day % 7).String()[:3])
			}
		}
		for _, s := range c.spans {
			if s.to > minutesPerDay {
				s.to -= minutesPerDay
			}
			times = append(times, fmt.Sprintf("%02d:%02d-%02d:%02d", s.from/60, s.from%60, s.to/60, s.to%60))
		}
		ranges = append(ranges, strings.Join(names, ",")+" "+strings.Join(times, ",")+" "+c.zone.String())
	}
	return strings.Join(ranges, "; ")
}

// Open reports whether a rollout may start at t.
func (w Window) Open(t time.Time) bool {
	return slices.ContainsFunc(w, func(c clause) bool {
		local := t.In(c.zone)
		today := local.Weekday()
		minute := local.Hour()*60 + local.Minute()
		return slices.ContainsFunc(c.spans, func(s span) bool {
			return c.days.has(today) && s.from <= minute && minute < s.to || c.days.has(today+6) && minute+minutesPerDay < s.to
		})
	})
}

// Next returns the first whole minute after t at which the window is open.
func (w Window) Next(t time.Time) time.Time {
	next := t.Truncate(time.Minute).Add(time.Minute)
	for !w.Open(next) && next.Sub(t) < horizon {
		next = next.Add(w.untilChange(next))
	}
	return next
}

// untilChange is how long the window is sure not to open: until a span begins, or a zone's clock changes.
func (w Window) untilChange(t time.Time) time.Duration {
	wait := horizon
	for _, c := range w {
		local := t.In(c.zone)
		if _, change := local.ZoneBounds(); change.After(t) {
			wait = min(wait, change.Sub(t))
		}
		for _, s := range c.spans {
			minutes := (s.from-local.Hour()*60-local.Minute()+minutesPerDay-1)%minutesPerDay + 1
			wait = min(wait, time.Duration(minutes)*time.Minute)
		}
	}
	return wait
}
