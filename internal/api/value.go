package api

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

// Union returns the names that are in either list, sorted.
func Union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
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

// Without returns the names that are not in drop.
func Without(names, drop []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(drop, name) })
}
