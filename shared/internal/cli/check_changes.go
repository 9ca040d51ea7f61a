package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/topk/topk/shared/internal/model/boards"
	"github.com/topk/topk/shared/settings"
)

// newEventKeys are the keys of a board that leave its stored counts as they are.
var newEventKeys = []string{"count", "dedupe", "dimensions", "exact", "fields", "max_age", "max_groups", "max_weight", "returns", "rules", "source", "weights"}

// settingsChanges has a line for each difference between two settings, by its effect.
// It leaves out those that need a replay, which are differences from the stored generation.
type settingsChanges struct {
	immediate, newEvents, aws []string
	// redefined are the lists whose stored counts mean something else under the new settings.
	redefined []string
}

// compareSettings is given the boards that have counts.
func compareSettings(before, after settings.Settings, counted []string) (settingsChanges, error) {
	var c settingsChanges
	old, oldErr := settingsTree(before)
	fresh, freshErr := settingsTree(after)
	if err := errors.Join(oldErr, freshErr); err != nil {
		return c, err
	}
	c.compare(nil, old, fresh)
	for _, name := range after.Boards.Names() {
		if was, declared := before.Boards[name]; declared && slices.Contains(counted, name) {
			c.addRedefined(name, boards.Redefined(was, after.Boards[name]))
		}
	}
	return c, nil
}

// settingsTree has the file's keys with the defaults filled in, so that a new setting is compared without being named here.
func settingsTree(s settings.Settings) (tree map[string]any, err error) {
	text, err := boards.Running(s).YAML()
	if err == nil {
		err = yaml.Unmarshal(text, &tree)
	}
	return tree, err
}

func (c *settingsChanges) compare(path []string, before, after any) {
	old, wasMapping := before.(map[string]any)
	fresh, isMapping := after.(map[string]any)
	named := len(path) == 2 && (path[0] == "boards" || path[0] == "alerts")
	switch {
	case reflect.DeepEqual(before, after):
	case named && before == nil:
		c.add(path, "added")
	case named && after == nil && path[0] == "boards":
		c.add(path, "removed; its counts are kept, and new events are rejected")
	case named && after == nil:
		c.add(path, "removed")
	case wasMapping || isMapping:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(fresh))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			c.compare(append(slices.Clip(path), key), old[key], fresh[key])
		}
	case path[0] == "alerts" && (path[2] == "webhook" || path[2] == "secret"):
		c.add(path, "changed") // Either may hold a credential.
	default:
		c.add(path, settingText(before)+" -> "+settingText(after))
	}
}

func settingText(value any) string {
	if value == nil {
		return "(unset)"
	}
	return fmt.Sprint(value)
}

func (c *settingsChanges) add(path []string, change string) {
	line := strings.Join(path, ".") + ": " + change
	switch top := path[0]; {
	case top == "lanes" || top == "sketch" || top == "tiers":
	case top == "aws" || top == "name":
		c.aws = append(c.aws, line)
	case top == "boards" && len(path) > 2 && slices.Contains(newEventKeys, path[2]):
		c.newEvents = append(c.newEvents, line)
	default:
		c.immediate = append(c.immediate, line)
	}
}

func (c *settingsChanges) addRedefined(board string, r boards.Redefinition) {
	if r.Whole {
		c.redefined = append(c.redefined, board+": every list")
		return
	}
	for _, combination := range r.Combinations {
		c.redefined = append(c.redefined, board+": the lists by "+cmp.Or(combination.String(), "group"))
	}
}
