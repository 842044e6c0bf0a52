package setting

import (
	"slices"
	"testing"
	"time"

	"github.com/restamp/restamp/internal/api"
)

func TestBool(t *testing.T) {
	for want, texts := range map[bool][]string{
		true:  {"true", "True", "TRUE", "yes", "on", "1", " true\n", `"true"`},
		false: {"false", "False", "no", "Off", "0"},
	} {
		for _, text := range texts {
			if got, err := ParseBool(text); got != want || err != nil {
				t.Errorf("Bool(%q) = %v, %v; want %v", text, got, err, want)
			}
		}
	}
	for _, text := range []string{"", "ture", "2"} {
		if _, err := ParseBool(text); err == nil {
			t.Errorf("Bool(%q) succeeded", text)
		}
	}
}

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "30": 30 * time.Second, "1.5": 1500 * time.Millisecond, "500ms": 500 * time.Millisecond,
		"2M": 2 * time.Minute, "1m 30s": 90 * time.Second, "5 minutes": 5 * time.Minute, " 1h\n": time.Hour,
	} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("Duration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "soon", "-5s", "NaN", "100000h"} {
		if _, err := ParseDuration(text); err == nil {
			t.Errorf("Duration(%q) succeeded", text)
		}
	}
}

func TestList(t *testing.T) {
	for _, text := range []string{"a,b", "a, b,", "a b", "a\r\nb\n", "a;b", `["a", "b"]`, "- a\n- b\n", "a,\u00a0b"} {
		if got := ParseList(text); !slices.Equal(got, []string{"a", "b"}) {
			t.Errorf("List(%q) = %q", text, got)
		}
	}
}

func TestUnknown(t *testing.T) {
	got := OnWorkload.StrayKeys(
		map[string]string{"restamp.io/enable": "", "restamp.io/Include": "", api.WatchLabel: "", "other.io/x": ""},
		map[string]string{"restamp.io/enable": "", api.HashAnnotation: "", api.RecordAnnotation: ""},
	)
	want := []string{
		`unknown key "restamp.io/Include": did you mean restamp.io/include?`,
		`unknown key "restamp.io/enable": did you mean restamp.io/enabled?`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
