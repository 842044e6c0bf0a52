package window

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func utc(t *testing.T, text string) time.Time {
	t.Helper()
	at, err := time.Parse("Mon 2006-01-02 15:04", text)
	if err != nil || at.Format("Mon") != text[:3] {
		t.Fatalf("%s: %v", text, err)
	}
	return at
}

// openings lists the first two times at which the window opens and closes.
func openings(w Window, from time.Time) string {
	var times []string
	for range 2 {
		opens := w.Next(from)
		for from = opens; w.Open(from); {
			from = from.Add(time.Minute)
		}
		times = append(times, opens.Format("Mon 15:04")+"-"+from.Format("Mon 15:04"))
	}
	return strings.Join(times, ", ")
}

func TestWindow(t *testing.T) {
	const friday, beforeSpring, beforeAutumn = "Fri 2027-01-08 12:00", "Sat 2027-03-27 12:00", "Sat 2027-10-30 12:00"
	for _, test := range []struct {
		texts      []string
		from, want string
	}{
		{[]string{
			"Mon-Fri 02:00-04:00 Europe/Berlin", "monday - FRIDAY 2:00 – 4:00 europe/berlin", "weekdays 2am to 4 AM (Europe/Berlin)",
			"02:00-04:00 Mon-Fri Europe/Berlin", "Europe/Berlin Mo,Tu, We Th,Fr 2-4", "Mon-Fri 1-3", "Mon-Fri 01:00-03:00 utc\n",
		}, friday, "Mon 01:00-Mon 03:00, Tue 01:00-Tue 03:00"},
		{[]string{"Fri 22:00-02:00"}, friday, "Fri 22:00-Sat 02:00, Fri 22:00-Sat 02:00"},
		{[]string{"Sat-Mon", "Sat,Sun,Mon 00:00-24:00"}, friday, "Sat 00:00-Tue 00:00, Sat 00:00-Tue 00:00"},
		{[]string{"13:00-14:00, 20:00-00:00", "daily 1pm-2pm 8pm-12am"}, friday, "Fri 13:00-Fri 14:00, Fri 20:00-Sat 00:00"},
		{[]string{"Sat 1-2, Sun 3-4 Asia/Tokyo", "Sat 1-2 Asia/Tokyo; Sat 18-19 UTC"}, friday, "Fri 16:00-Fri 17:00, Sat 18:00-Sat 19:00"},
		{[]string{"02:00-04:00 Europe/Berlin"}, beforeSpring, "Sun 01:00-Sun 02:00, Mon 00:00-Mon 02:00"},
		{[]string{"Sun 02:00-03:00 Europe/Berlin"}, beforeSpring, "Sun 00:00-Sun 01:00, Sun 00:00-Sun 01:00"},
		{[]string{"02:00-04:00 Europe/Berlin"}, beforeAutumn, "Sun 00:00-Sun 03:00, Mon 01:00-Mon 03:00"},
	} {
		for _, text := range test.texts {
			w, err := Parse(text)
			if err != nil {
				t.Errorf("%q: %v", text, err)
			} else if got := openings(w, utc(t, test.from)); got != test.want {
				t.Errorf("%q: got %s, want %s", text, got, test.want)
			}
		}
	}
}

func TestUnreadable(t *testing.T) {
	for _, text := range []string{
		"", "UTC", "nights", "Mon 02:00", "Mon 25:00-26:00", "2:60-4", "2-2", "2-4pm", "Mon 2-4 Europe/Atlantis", "Mon 2-4 Local",
		"0 2 * * 1-5", "22-23, Sat 10-12", strings.Repeat("Mon ", 200),
	} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzWindow(f *testing.F) {
	f.Add("Mon-Fri 02:00-04:00 Europe/Berlin")
	f.Add("Sat,Sun; 10pm to 2am utc")
	f.Fuzz(func(t *testing.T, text string) {
		w, err := Parse(text)
		if err != nil {
			return
		}
		if from := time.Unix(1_800_000_000, 0); !w.Open(w.Next(from)) || !w.Next(from).After(from) {
			t.Errorf("%q never opens", text)
		}
	})
}

func TestNextSkipsNoOpening(t *testing.T) {
	for _, text := range []string{
		"Sun 02:30-02:45 Europe/Berlin", "Sun 02:00-03:30 Europe/Berlin", "Sat 23:00-01:30 America/New_York",
		"Mon 00:00-00:01; Sun 02:15-02:20 Australia/Lord_Howe", "Sat,Sun",
	} {
		w, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		// These weeks have the zones' clock changes.
		for _, month := range []time.Month{time.March, time.October} {
			from := time.Date(2027, month, 1, 0, 0, 0, 0, time.UTC)
			var want time.Time
			for at := from.AddDate(0, 2, 0); at.After(from); at = at.Add(-time.Minute) {
				if !want.IsZero() && at.Minute()%7 == 0 && !w.Next(at).Equal(want) {
					t.Fatalf("%q after %v: got %v, want %v", text, at, w.Next(at), want)
				}
				if w.Open(at) {
					want = at
				}
			}
		}
	}
}

// A search minute by minute would take 10,000 steps.
func TestNextTakesAStepADay(t *testing.T) {
	w, err := Parse("Mon 02:00-02:01")
	if err != nil {
		t.Fatal(err)
	}
	if got := w.untilChange(time.Date(2027, 1, 5, 2, 0, 0, 0, time.UTC)); got != 24*time.Hour {
		t.Errorf("the step is %v, want a day", got)
	}
}
