package setting

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
)

type set = map[string]string

func TestWhateverLooksLikeAHoldHolds(t *testing.T) {
	for _, test := range []struct {
		labels, annotations set
		holds               bool
		complaint           string
	}{
		{},
		{annotations: set{api.HoldAnnotation: "Yes"}, holds: true},
		{annotations: set{api.HoldAnnotation: "off", api.HoldUntilAnnotation: "2999-01-01"}},
		{annotations: set{api.HoldReasonAnnotation: "left over"}},
		{annotations: set{api.HoldUntilAnnotation: "2999-01-01"}, holds: true},
		{annotations: set{api.HoldAnnotation: "true", api.HoldUntilAnnotation: "2001-01-01"}},
		{annotations: set{api.HoldAnnotation: "true", api.HoldUntilAnnotation: "Monday"}, holds: true, complaint: "cannot read"},
		{annotations: set{api.HoldAnnotation: ""}, holds: true, complaint: "cannot read"},
		{labels: set{api.HoldAnnotation: "true"}, holds: true, complaint: "taken for a hold"},
		{labels: set{api.HoldAnnotation: "false"}},
		{labels: set{api.HoldAnnotation: "true"}, annotations: set{api.HoldAnnotation: "true"}, holds: true},
		{annotations: set{"restamp.io/Hold": "true"}, holds: true, complaint: "taken for a hold"},
		{annotations: set{"restamp.io/held": "true"}, holds: true, complaint: "taken for a hold"},
		{annotations: set{"restamp.io/freeze": "true"}, holds: true, complaint: "taken for a hold"},
		{annotations: set{"restamp.com/hold": "true"}, holds: true, complaint: "taken for a hold"},
		{annotations: set{"restamp/hold": "true"}, holds: true, complaint: "taken for a hold"},
		{annotations: set{"restamp.io/hold_until": "2999-01-01"}, holds: true, complaint: "taken for a hold"},
		{annotations: set{"example.com/hold": "true", "timestamp.io/hold": "true", "hold": "true", api.HashAnnotation: "x"}},
	} {
		policy := PolicyOf(&metav1.ObjectMeta{Labels: test.labels, Annotations: test.annotations})
		complaints := strings.Join(policy.Complaints(), "\n")
		if policy.Hold.InForce(time.Now()) != test.holds || !strings.Contains(complaints, test.complaint) || test.complaint == "" && complaints != "" {
			t.Errorf("%+v: got %+v", test, policy.Hold)
		}
	}
}

func TestAKeyThatIsOnlySpelledLikeAHoldOrWindowGetsAWarning(t *testing.T) {
	for _, key := range []string{
		"restamp.io/roll", "restamp.io/role", "restamp.io/old", "restamp.io/pod", "restamp.io/holder", "restamp.io/hlod",
		"restamp.io/wind", "stamp.io/hold",
	} {
		keys := set{key: "true"}
		for _, meta := range []metav1.ObjectMeta{{Annotations: keys}, {Labels: keys}} {
			if policy := PolicyOf(&meta); policy != (Policy{}) {
				t.Errorf("%s is taken for %+v", key, policy)
			}
			if got := OnWorkload.StrayKeys(meta.Labels, meta.Annotations); len(got) != 1 || !strings.Contains(got[0], "unknown key") {
				t.Errorf("%s gets the complaints %q", key, got)
			}
		}
	}
}

func TestEveryTimeThatIsReadCanBeWrittenAsJSON(t *testing.T) {
	for text, want := range map[string]string{
		"9999-12-31":                "9999-12-31T23:59:59Z",
		"9999-12-31T23:00:00-05:00": "9999-12-31T23:59:59Z",
		"0000-01-01T00:00:00+01:00": "1970-01-01T00:00:00Z",
		// Go's zero time would stand for no end.
		"0001-01-01T00:00:00Z": "1970-01-01T00:00:00Z",
	} {
		parsed, err := ParseTime(text)
		if got, _ := parsed.MarshalText(); err != nil || string(got) != want {
			t.Errorf("ParseTime(%q) = %v, %v, want %s", text, parsed, err, want)
		}
	}
}

func TestParseTime(t *testing.T) {
	want := time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)
	for _, text := range []string{
		"2027-01-04T00:00:00Z", "2027-01-04t01:00:00+01:00", "2027-01-04 01:00 +0100", "'2027-01-04 00:00 UTC'", "2027-01-04T00:00", "2027-01-03",
	} {
		if got, err := ParseTime(text); err != nil || !got.Equal(want) {
			t.Errorf("ParseTime(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "2h", "04.01.2027", "2027-01-04 09:00 CET", "2027-13-01"} {
		if got, err := ParseTime(text); err == nil {
			t.Errorf("ParseTime(%q) = %v", text, got)
		}
	}
}

func TestEveryMisplacedAnnotationIsReported(t *testing.T) {
	for _, test := range []struct {
		place               Place
		labels, annotations set
		want                string
	}{
		{OnWorkload, nil, set{api.MaxRolloutsAnnotation: "1"}, "it belongs on a ConfigMap or Secret"},
		{OnSource, nil, set{api.WindowAnnotation: "Mon"}, "it belongs on a workload or a namespace"},
		{OnSource, nil, set{api.WatchLabel: "true"}, "make it a label"},
		{OnSource, set{api.MaxRolloutsAnnotation: "1"}, nil, "move it to metadata.annotations"},
		{OnNamespace, nil, set{api.SettleAnnotation: "1m"}, "it belongs on a workload"},
		{OnNamespace, nil, set{api.EnabledLabel: "true"}, "make it a label"},
		{OnNamespace, nil, set{"restamp.io/windows": "Mon"}, "did you mean restamp.io/window?"},
		{OnNamespace, nil, set{"restamp.com/window": "Mon"}, "did you mean restamp.io/window?"},
		{OnSource, set{api.EnabledLabel: "true", api.WatchLabel: "true"}, set{api.EnabledLabel: "true", api.WatchLabel: "true"}, ""},
	} {
		if got := strings.Join(test.place.StrayKeys(test.labels, test.annotations), "\n"); !strings.Contains(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
