package bench

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// clockTick is the unit of times in /proc, on every architecture that Go supports.
const clockTick = 10 * time.Millisecond

// cpuTime returns the user and system time that the process has used.
func cpuTime(pid int) (time.Duration, error) {
	path := fmt.Sprintf("/proc/%d/stat", pid)
	content, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	// The program's name, in parentheses, may hold spaces.
	stat := string(content)
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	const utime, stime = 11, 12
	if len(fields) <= stime {
		return 0, fmt.Errorf("%s is too short", path)
	}
	var user, system int64
	if _, err := fmt.Sscan(fields[utime]+" "+fields[stime], &user, &system); err != nil {
		return 0, fmt.Errorf("%s: %w", path, err)
	}
	return time.Duration(user+system) * clockTick, nil
}

// A procFile is one reading of a file of "name: value" lines, so its fields are of one moment.
type procFile struct{ path, content string }

func readProc(path string) (procFile, error) {
	content, err := os.ReadFile(path)
	return procFile{path, string(content)}, err
}

func (f procFile) bytes(name string) (float64, error) {
	value, found := f.field(name)
	if !found {
		return 0, fmt.Errorf("%s has no %s", f.path, name)
	}
	var kibibytes float64
	if _, err := fmt.Sscanf(value, "%f kB", &kibibytes); err != nil {
		return 0, fmt.Errorf("%s in %s: %w", name, f.path, err)
	}
	return kibibytes * 1024, nil
}

func (f procFile) field(name string) (value string, found bool) {
	for line := range strings.Lines(f.content) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value), true
		}
	}
	return "", false
}
