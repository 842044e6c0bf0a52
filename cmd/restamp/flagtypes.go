package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/workload"
)

// A parsedValue is a flag that is checked as it is parsed, so that the error names it.
type parsedValue struct {
	typeName, text string
	set            func(string) error
}

func (v *parsedValue) Type() string   { return v.typeName }
func (v *parsedValue) String() string { return v.text }
func (v *parsedValue) Set(text string) error {
	v.text = text
	return v.set(text)
}

// parsed binds a flag to target. The default is given as a user would type it.
func parsed[T any](target *T, typeName, byDefault string, parse func(string) (T, error)) pflag.Value {
	set := func(text string) (err error) {
		*target, err = parse(text)
		return err
	}
	if err := set(byDefault); err != nil {
		panic(fmt.Sprintf("the default %q is invalid: %v", byDefault, err))
	}
	return &parsedValue{typeName: typeName, text: byDefault, set: set}
}

func durationValue(target *time.Duration, byDefault string) pflag.Value {
	return parsed(target, "duration", byDefault, setting.ParseDuration)
}

func selectorValue(target *labels.Selector, byDefault string) pflag.Value {
	return parsed(target, "selector", byDefault, func(text string) (labels.Selector, error) { return labels.Parse(text) })
}

// namesValue adds up when the flag is repeated.
func namesValue(target *[]string) pflag.Value {
	return parsed(target, "names", "", func(text string) ([]string, error) {
		return slices.Compact(slices.Sorted(slices.Values(append(*target, setting.ParseList(text)...)))), nil
	})
}

// modesValue adds up when the flag is repeated.
func modesValue(target *workload.Modes) pflag.Value {
	return parsed(target, "modes", "label", func(text string) (workload.Modes, error) { return target.With(text) })
}

// kindsValue adds up when the flag is repeated.
func kindsValue(target *[]*workload.Kind) pflag.Value {
	return parsed(target, "kinds", "", func(text string) ([]*workload.Kind, error) {
		kinds := *target
		for _, item := range setting.ParseList(text) {
			kind, err := workload.ParseKind(item)
			if err != nil {
				return nil, err
			}
			if slices.ContainsFunc(kinds, func(other *workload.Kind) bool { return other.Is(kind.Group, kind.Kind) }) {
				return nil, fmt.Errorf("%s is named twice", kind.GroupKind)
			}
			kinds = append(kinds, kind)
		}
		return kinds, nil
	})
}

func nameValue(target *string, byDefault string) pflag.Value {
	return parsed(target, "name", byDefault, func(text string) (string, error) {
		if text != byDefault && len(validation.IsDNS1123Label(text)) > 0 {
			return "", errors.New("write at most 63 lower-case letters, digits and hyphens")
		}
		return text, nil
	})
}

// addressValue leaves target empty for a listener that is turned off.
func addressValue(target *string, byDefault string) pflag.Value {
	return parsed(target, "address", byDefault, func(text string) (string, error) {
		if text == "" || text == "0" {
			return "", nil
		}
		if _, err := strconv.Atoi(text); err == nil {
			text = ":" + text
		}
		if _, _, err := net.SplitHostPort(text); err != nil {
			return "", errors.New(`write "HOST:PORT" or ":PORT"`)
		}
		return text, nil
	})
}

func levelValue(target *slog.Level) pflag.Value {
	return parsed(target, "level", "info", func(text string) (level slog.Level, err error) {
		if level.UnmarshalText([]byte(strings.TrimSuffix(strings.ToLower(text), "ing"))) != nil {
			return 0, errors.New("write debug, info, warn or error")
		}
		return level, nil
	})
}

// choiceValue takes one of the choices, of which the first is the default.
func choiceValue[T ~string](target *T, typeName string, choices ...T) pflag.Value {
	return parsed(target, typeName, string(choices[0]), func(text string) (T, error) {
		if choice := T(strings.ToLower(text)); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("write one of %q", choices)
	})
}
