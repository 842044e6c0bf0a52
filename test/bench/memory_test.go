package bench

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/restamp/restamp/test/bench/report"
)

func TestMemoryOf(t *testing.T) {
	const status = "VmHWM:\t%d kB\nRssAnon:\t1000 kB\nRssFile:\t%d kB\nRssShmem:\t%d kB\n"
	for name, tc := range map[string]struct {
		status string
		// want is zero for an error.
		want memory
	}{
		"at the peak":           {fmt.Sprintf(status, 4000, 3000, 0), memory{4.096, 1.024}},
		"after a spike":         {fmt.Sprintf(status, 5000, 3000, 0), memory{5.12, 2.048}},
		"a program in tmpfs":    {fmt.Sprintf(status, 4000, 0, 3000), memory{4.096, 1.024}},
		"nothing counted":       {fmt.Sprintf(status, 0, 0, 0), memory{}},
		"a process that exited": {"State:\tZ (zombie)\n", memory{}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := memoryOf(procFile{"status", tc.status})
			if got != tc.want || (err != nil) != (tc.want == memory{}) {
				t.Errorf("memoryOf() = %v, %v, want %v", got, err, tc.want)
			}
		})
	}
}

func TestASpikeBetweenSamplesCounts(t *testing.T) {
	const spikeMB = 100
	spike, err := syscall.Mmap(-1, 0, spikeMB*1e6, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(spike); i += os.Getpagesize() {
		spike[i] = 1
	}
	if err := syscall.Munmap(spike); err != nil {
		t.Fatal(err)
	}
	got, err := sampleMemory(t.Context(), os.Getpid()).peak()
	// The kernel's counters are approximate.
	if err != nil || got.anonymous < 0.9*spikeMB || got.anonymous >= got.resident {
		t.Errorf("peak() = %+v, %v, after a spike of %d MB", got, err, spikeMB)
	}
}

func TestBothPeaksAreReported(t *testing.T) {
	job := report.Job{Name: "job"}
	peakRows(&job, ", quiet").charted().add(report.Wave, memory{resident: 53, anonymous: 21})
	r := report.Report{Jobs: []report.Job{job}}
	for format, text := range map[string]string{"table": r.Markdown(), "chart": r.SVG()} {
		rest := text
		for _, want := range []string{"Peak resident memory, quiet", "53.0 MB", "Peak anonymous memory, quiet", "21.0 MB"} {
			var found bool
			if _, rest, found = strings.Cut(rest, want); !found {
				t.Fatalf("the %s lacks %q in its place:\n%s", format, want, text)
			}
		}
	}
}
