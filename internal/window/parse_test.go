package window

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestReadings(t *testing.T) {
	const weekdays, all = "Mon,Tue,Wed,Thu,Fri ", "Mon,Tue,Wed,Thu,Fri,Sat,Sun "
	for text, want := range map[string]string{
		"02:00-04:00 UTC Mon-Fri":             weekdays + "02:00-04:00 UTC",
		"2am-4am UTC, weekdays":               weekdays + "02:00-04:00 UTC",
		"Mon-Fri Europe/Berlin 02:00-04:00":   weekdays + "02:00-04:00 Europe/Berlin",
		"Mon-Fri\n02:00-04:00\nEurope/Berlin": weekdays + "02:00-04:00 Europe/Berlin",
		"Mon-Fri daily 2-4":                   weekdays + "02:00-04:00 UTC",
		"02:00-04:00 UTC daily":               all + "02:00-04:00 UTC",
		"Fri 22:00-02:00 Sat":                 "Fri 22:00-02:00 UTC",
		"Sat 22:00-02:00 Sun":                 "Sat 22:00-02:00 UTC",
		"Mon 09:00-05:00":                     "Mon 09:00-05:00 UTC",
		"Mon 2-4, Sun":                        "Mon 02:00-04:00 UTC; Sun 00:00-24:00 UTC",
		"Sun\nMon 2-4\nCET":                   "Sun 00:00-24:00 CET; Mon 02:00-04:00 CET",
		"Mon 2-4 CET Tue 3-5 UTC":             "Mon 02:00-04:00 CET; Tue 03:00-05:00 UTC",

		// These have two readings.
		"Mon-Fri 9-5": "", "* 2-4 * * *": "", "* * * * *": "", "Mon 2-4 Tue": "", "Mon-Fri; 02:00-04:00; UTC": "",
		"CET Mon 2-4 UTC Tue 3-5": "", "Mon 2-4 CET; Tue 2-4; Wed 2-4 UTC": "",
	} {
		if w, err := Parse(text); w.String() != want {
			t.Errorf("%q is read as %q (%v), want %q", text, w, err, want)
		}
	}
}

func TestOrderNeverChangesTheMeaningSilently(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // The draws must repeat.
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	for range 5000 {
		parts := []string{
			pick("Mon-Fri", "Sat,Sun", "weekdays", "daily", "*", "Fri", "Tue Thu"),
			pick("02:00-04:00", "2am to 4am", "22:00-02:00", "1-2, 13-14"),
			pick("", "UTC", "Europe/Berlin", "(Asia/Tokyo)"),
		}
		want, err := Parse(strings.Join(parts, " "))
		if again, _ := Parse(want.String()); err != nil || again.String() != want.String() {
			t.Fatalf("%q is read as %q (%v), and that as %q", parts, want, err, again)
		}
		r.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		text := parts[0] + pick(" ", ", ", "\n", "\r\n", "; ") + parts[1] + pick(" ", ", ", "\n", "\r\n", "; ") + parts[2]
		// Only a semicolon may make it unreadable.
		if got, err := Parse(text); got.String() != want.String() && (err == nil || !strings.Contains(text, ";")) {
			t.Fatalf("%q is read as %q (%v), want %q", text, got, err, want)
		}
	}
}
