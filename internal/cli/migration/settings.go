package migration

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/workload"
)

// allButHelm is the config selector for sources that have no label.
const allButHelm = "owner!=helm"

// peerSettings are a peer's, as far as they bear on its replacement.
type peerSettings struct {
	name   inspect.Peer
	values inspect.Values
	// autoReloadAll and ignoredKinds are Reloader's flags of those names.
	autoReloadAll bool
	ignoredKinds  []string
	renames       []rename
	// unmatched are about the settings that restamp has no value for.
	unmatched []string
}

// settingsOf reads the peer's container.
func settingsOf(running inspect.RunningPeer) (*peerSettings, error) {
	mode := strings.ToLower(string(running.Peer))
	s := &peerSettings{name: running.Peer, values: inspect.Values{OptIn: []string{mode}, ConfigSelector: allButHelm}}

	flags := pflag.NewFlagSet(mode, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.StringSliceVar(&s.values.Namespaces, "namespaces", nil, "")
	args := slices.Concat(running.Container.Command, running.Container.Args)
	if running.Peer == inspect.Reloader {
		return s, s.readReloader(flags, args, running)
	}
	return s, s.readWave(flags, args)
}

func (s *peerSettings) readWave(flags *pflag.FlagSet, args []string) error {
	// Wave's flags may have one dash.
	for i, arg := range args {
		if strings.HasPrefix(arg, "-") {
			args[i] = "--" + strings.TrimLeft(arg, "-")
		}
	}
	const rate = "restamp limits the rollouts in flight, and not their rate; see the chart's maxRollouts"
	return s.parse(flags, args, map[string]string{"update-rate": rate, "update-burst": rate})
}

// parse also notes each flag that is set of those that restamp has no match for. differences has their explanations.
func (s *peerSettings) parse(flags *pflag.FlagSet, args []string, differences map[string]string) error {
	for name := range differences {
		if flags.Lookup(name) == nil {
			flags.String(name, "", "")
		}
	}
	for _, name := range unknownFlags(flags, args) {
		s.noteUnmatched("--"+name, "doctor does not know this flag, so check for yourself whether it bears on rollouts")
	}
	err := flags.Parse(args)
	flags.Visit(func(flag *pflag.Flag) {
		value := strings.Trim(flag.Value.String(), "[]")
		if difference := differences[flag.Name]; difference != "" && value != "false" && value != "" {
			s.noteUnmatched("--"+flag.Name, difference)
		}
		if strings.Contains(value, "$(") {
			err = fmt.Errorf("--%s refers to a variable, which doctor cannot expand", flag.Name)
		}
	})
	return err
}

// ownPlumbing matches the flags that only say how the peer logs, serves and elects its leader.
var ownPlumbing = regexp.MustCompile(
	`^(v|kubeconfig|enable-(ha|pprof|webhooks)|reload-strategy|sync-(after-restart|period)|` +
		`(log|zap|pprof|metrics|health|leader)\b.*)$`)

func unknownFlags(flags *pflag.FlagSet, args []string) (names []string) {
	for _, arg := range args {
		flag, isFlag := strings.CutPrefix(arg, "--")
		name, _, _ := strings.Cut(flag, "=")
		if isFlag && name != "" && flags.Lookup(name) == nil && !ownPlumbing.MatchString(name) {
			names = append(names, name)
		}
	}
	return names
}

func (s *peerSettings) noteUnmatched(setting, difference string) {
	s.unmatched = append(s.unmatched, setting+": "+difference)
}

// jobKinds are those of them that the peer acts on.
func (s *peerSettings) jobKinds() []*workload.Kind {
	if s.name != inspect.Reloader {
		return nil
	}
	ignored := func(kind *workload.Kind) bool { return slices.Contains(s.ignoredKinds, kind.Resource().Resource) }
	return slices.DeleteFunc(workload.JobKinds(), ignored)
}

// terms are those on which the peer takes a workload, and on which restamp would with the values.
func (s *peerSettings) terms(extensions workload.Extensions) workload.Terms {
	return workload.Terms{
		Modes: workload.Modes{
			Reloader:       s.name == inspect.Reloader,
			Wave:           s.name == inspect.Wave,
			NamespaceLabel: s.autoReloadAll,
		},
		Features: workload.Features{
			CSI:              s.values.CSI != nil,
			Jobs:             true,
			ReloaderJobs:     true,
			IgnoreConfigMaps: s.values.IgnoreConfigMaps,
			IgnoreSecrets:    s.values.IgnoreSecrets,
		},
		Extensions:        extensions,
		NamespaceEnrolled: s.autoReloadAll,
	}
}
