package bench

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/restamp/restamp/test/bench/report"
)

// sampleInterval makes ten reads of one file a second, too few to show in a timing.
const sampleInterval = 100 * time.Millisecond

// memory is a process's peak, in MB. Anonymous memory is the resident memory that
// no file backs, such as the heap and the stacks. It leaves out the program's own
// pages, which the kernel can drop and read again.
type memory struct{ resident, anonymous float64 }

func (m memory) max(other memory) memory {
	return memory{max(m.resident, other.resident), max(m.anonymous, other.anonymous)}
}

// memoryOf reads the peak so far from a process's status file.
//
// The kernel keeps a high-water mark for resident memory, VmHWM, but none for
// RssAnon. So anonymous memory is VmHWM less the file and shared pages of the
// moment. That is never below RssAnon, and also shows a spike that has passed. It
// understates the spike by the file pages mapped since, which is why a sampler
// reads it often. If the kernel drops file pages, it overstates.
func memoryOf(status procFile) (memory, error) {
	var peak, file, shared float64
	for name, to := range map[string]*float64{"VmHWM": &peak, "RssFile": &file, "RssShmem": &shared} {
		var err error
		if *to, err = status.bytes(name); err != nil {
			return memory{}, err
		}
	}
	if peak <= file+shared {
		return memory{}, fmt.Errorf("%s shows no anonymous memory", status.path)
	}
	return memory{resident: peak / 1e6, anonymous: (peak - file - shared) / 1e6}, nil
}

// A memorySampler keeps the highest readings of one process.
type memorySampler struct {
	pid  int
	stop context.CancelFunc

	mu      sync.Mutex
	highest memory
}

func sampleMemory(ctx context.Context, pid int) *memorySampler {
	s := &memorySampler{pid: pid}
	ctx, s.stop = context.WithCancel(ctx)
	go func() {
		for {
			// Whoever asks for the peak next gets the error too.
			if _, err := s.peak(); err != nil || pause(ctx, sampleInterval) != nil {
				return
			}
		}
	}()
	return s
}

// peak takes one more sample, and returns the highest.
func (s *memorySampler) peak() (memory, error) {
	status, err := readProc(fmt.Sprintf("/proc/%d/status", s.pid))
	if err != nil {
		return memory{}, err
	}
	sample, err := memoryOf(status)
	if err != nil {
		return memory{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.highest = s.highest.max(sample)
	return s.highest, nil
}

// last is peak for a process that may just have ended.
func (s *memorySampler) last() memory {
	_, _ = s.peak() // The earlier samples stand.
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.highest
}

// memoryRows report one peak both ways.
type memoryRows struct{ resident, anonymous *report.Row }

// peakRows adds the rows. The suffix follows "Peak resident memory", and so starts with a space or a comma.
func peakRows(job *report.Job, suffix string) memoryRows {
	return memoryRows{job.Row("Peak resident memory"+suffix, report.MB), job.Row("Peak anonymous memory"+suffix, report.MB)}
}

func (r memoryRows) charted() memoryRows {
	return memoryRows{r.resident.Charted(), r.anonymous.Charted()}
}

func (r memoryRows) add(subject string, m memory) memoryRows {
	return memoryRows{r.resident.Add(subject, m.resident), r.anonymous.Add(subject, m.anonymous)}
}
