package api

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Limits that keep the record small.
const (
	// MaxTags is how many keys of its sources a record tells apart.
	MaxTags = 256
	// MaxChanges is how many sources a record describes the change of, and how many keys of each it names.
	MaxChanges = 5
)

// Tags tell the keys of a source apart, without giving away their names or values.
// Each is the short keyed hash of a name, followed by that of its value.
type Tags string

// TagPart is the length of either half of a tag.
const TagPart = 4

// Count is the number of keys.
func (t Tags) Count() int { return len(t) / (2 * TagPart) }

// At returns the halves of one tag.
func (t Tags) At(i int) (name, value Tags) {
	tag := t[2*TagPart*i:]
	return tag[:TagPart], tag[TagPart : 2*TagPart]
}

// Since returns the tags that are new or have a new value, and counts the names that have gone.
func (t Tags) Since(earlier Tags) (changed Tags, removed int) {
	values := make(map[Tags]Tags, earlier.Count())
	for i := range earlier.Count() {
		name, value := earlier.At(i)
		values[name] = value
	}
	for i := range t.Count() {
		name, value := t.At(i)
		if values[name] != value {
			changed += name + value
		}
		delete(values, name)
	}
	return changed, len(values)
}

// A Change is what is known of the write that calls for a rollout.
type Change struct {
	Ref string `json:"ref"`
	// Keys names the first consumed keys that changed, and More counts the rest.
	Keys []string `json:"keys,omitempty"`
	More int      `json:"more,omitempty"`
	// Removed counts the keys that have gone. Their names are not kept anywhere.
	Removed int `json:"removed,omitempty"`
	// By is the field manager that wrote them, and At when it last wrote to the source.
	By string    `json:"by,omitempty"`
	At time.Time `json:"at,omitzero"`

	// Pending is whether the webhook has left it to the watcher to fill in the above from Tags.
	// Whoever may write a workload sees the webhook's reply,
	// and must not learn the names of a Secret's keys from a dry run.
	Pending bool `json:"pending,omitempty"`
	Tags    Tags `json:"tags,omitempty"`
}

// Equal compares every field.
func (c Change) Equal(other Change) bool {
	return c.String() == other.String() && c.Pending == other.Pending && c.Tags == other.Tags
}

// String is empty if nothing is known beyond the source's name.
func (c Change) String() string {
	var parts []string
	if n := len(c.Keys); n > 0 {
		parts = append(parts, plural(n, "key")+" "+strings.Join(c.Keys, ", "))
	}
	if c.More > 0 {
		parts[len(parts)-1] += fmt.Sprintf(" and %d more", c.More)
	}
	if c.Removed > 0 {
		parts = append(parts, fmt.Sprintf("%d %s removed", c.Removed, plural(c.Removed, "key")))
	}
	if c.By != "" {
		parts = append(parts, "written by "+c.By+" at "+c.At.Format(time.RFC3339))
	}
	if len(parts) == 0 {
		return ""
	}
	return c.Ref + ": " + strings.Join(parts, ", ")
}

func plural(n int, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

// DescribeChanges words all that is known of them, in one line.
func DescribeChanges(changes []Change) string {
	var lines []string
	for _, c := range changes {
		if line := c.String(); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "; ")
}

// Word cuts a field manager's name down to the length and the characters of a key. It is
// free text that a tenant chooses, and it goes into notifications that all share.
func Word(text string) string {
	return fmt.Sprintf("%.253s", strings.Map(func(r rune) rune {
		if r == '/' || !strings.ContainsRune(nameCharacters+"ABCDEFGHIJKLMNOPQRSTUVWXYZ", r) {
			return '_'
		}
		return r
	}, text))
}

// forged reports whether restamp could not have written the change.
func (c Change) forged() bool {
	return isNoRef(c.Ref) || implausible(c.At) || len(c.Keys) > MaxChanges || c.More != 0 && len(c.Keys) == 0 ||
		c.Tags.Count() > MaxTags ||
		slices.ContainsFunc(append([]string{c.By}, c.Keys...), func(text string) bool { return Word(text) != text })
}
