// Package setting reads what users write in labels and annotations: values, holds, windows and mistyped keys.
package setting

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const (
	quotes = "\"'`"
	// longest keeps multiples of a duration from overflowing.
	longest = 365 * 24 * time.Hour

	// MaxComplaints and maxItems bound what one object's annotations can make restamp hold.
	MaxComplaints = 10
	maxItems      = 1000
)

// ParseBool reads a yes or a no.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(bare(text)) {
	case "true", "yes", "y", "on", "1", "enabled":
		return true, nil
	case "false", "no", "n", "off", "0", "disabled":
		return false, nil
	}
	return false, errors.New(`write "true" or "false"`)
}

// ParseDuration reads a Go duration, or a bare number of seconds.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.ToLower(strings.Join(strings.Fields(bare(text)), ""))
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	text = strings.NewReplacer(
		"seconds", "s", "second", "s", "secs", "s", "sec", "s",
		"minutes", "m", "minute", "m", "mins", "m", "min", "m",
		"hours", "h", "hour", "h",
	).Replace(text)
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New(`write a duration such as "30s" or "2m"`)
	}
	if d > longest {
		return 0, errors.New("write at most 8760h")
	}
	return d, nil
}

// ParseCount reads a whole number that is not negative.
func ParseCount(text string) (int, error) {
	n, err := strconv.Atoi(bare(text))
	if err != nil || n < 0 {
		return 0, errors.New(`write a whole number such as "2"`)
	}
	return n, nil
}

// ParseList splits at commas, semicolons and white space. A YAML or JSON list pasted
// into the string reads the same.
func ParseList(text string) []string {
	items := strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(",;[]"+quotes, r)
	})
	return slices.DeleteFunc(items, func(item string) bool { return item == "-" })
}

// Limited cuts a list short, with a complaint, if it has too many items.
func Limited(key string, items []string) (kept []string, complaint string) {
	if len(items) <= maxItems {
		return items, ""
	}
	return slices.Clone(items[:maxItems]), fmt.Sprintf("%s: the limit is %d items, so the rest are skipped", key, maxItems)
}

func bare(text string) string {
	return strings.Trim(strings.TrimSpace(text), quotes)
}

// Unreadable words the complaint about a value. The value is quoted and cut
// short, since a control character or great length would void an HTTP warning.
func Unreadable(key, value string, remedy error) string {
	return fmt.Sprintf("%s: cannot read %.60q: %v", key, value, remedy)
}

// Ineffective words the complaint about a key that restamp does not act on.
func Ineffective(key, why string) string {
	return fmt.Sprintf("%.100q has no effect: %s", key, why)
}

// ParseTime reads a date or a time, in UTC unless it gives an offset. A date alone means the end of that day.
// It keeps the result within the years that JSON can spell, and apart from the zero time, which stands for none.
func ParseTime(text string) (time.Time, error) {
	t, err := parseTime(text)
	earliest := time.Unix(0, 0).UTC()
	latest := time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)
	switch {
	case err != nil:
		return time.Time{}, err
	case t.Before(earliest):
		return earliest, nil
	case t.After(latest):
		return latest, nil
	}
	return t, nil
}

func parseTime(text string) (time.Time, error) {
	text = strings.TrimSpace(strings.TrimSuffix(strings.ToUpper(bare(text)), "UTC"))
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.AddDate(0, 0, 1), nil
	}
	text = strings.ReplaceAll(strings.Replace(text, " ", "T", 1), " ", "")
	for _, clock := range []string{"15:04:05", "15:04"} {
		for _, zone := range []string{"Z07:00", "Z0700", ""} {
			if t, err := time.Parse(time.DateOnly+"T"+clock+zone, text); err == nil {
				return t.UTC(), nil
			}
		}
	}
	return time.Time{}, errors.New(`write a time such as "2027-01-04T09:00:00+01:00", or a date`)
}
