// Package settings reads the one YAML file that configures topk, on AWS and locally.
//
// Later releases may add fields whose default is not zero. So start from [Default], [NewBoard], [Parse] or [Load],
// and change what you need.
package settings

import (
	"fmt"
	"math"
	"os"
	"reflect"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/topk/topk/shared/internal/model/window"
)

// DefaultBoard takes the events and queries that name no board.
const DefaultBoard = "default"

// Settings is the whole file. The zero value is not valid.
type Settings struct {
	// Name keeps two stacks in one account apart.
	Name string `yaml:"name"`
	// Lanes, Sketch and Tiers shape what is stored. Once there is data, a change needs a replay.
	Lanes  int    `yaml:"lanes"`
	Sketch Sketch `yaml:"sketch"`
	Tiers  Tiers  `yaml:"tiers"`
	// CORSOrigins may call the API from a browser. "*" allows all.
	CORSOrigins []string  `yaml:"cors_origins"`
	Boards      Boards    `yaml:"boards"`
	Alerts      Alerts    `yaml:"alerts,omitempty"`
	Archive     Retention `yaml:"archive,omitempty"`
	AWS         AWS       `yaml:"aws"`
}

// Sketch is the shape of the Count-Min tail. Epsilon, when set, replaces Width, and Delta replaces Depth.
type Sketch struct {
	Width   int     `yaml:"width"`
	Depth   int     `yaml:"depth"`
	Epsilon float64 `yaml:"epsilon,omitempty"`
	Delta   float64 `yaml:"delta,omitempty"`
}

// Size is the width and depth in force.
func (s Sketch) Size() (width, depth int) {
	width, depth = s.Width, s.Depth
	if s.Epsilon > 0 {
		width = int(min(math.Ceil(math.E/s.Epsilon), math.MaxInt32))
	}
	if s.Delta > 0 {
		depth = int(math.Ceil(math.Log(1 / s.Delta)))
	}
	return width, depth
}

// Tiers are the sizes of time bucket. Seconds is the 10-second tier.
type Tiers struct {
	Seconds Tier `yaml:"seconds"`
	Minutes Tier `yaml:"minutes"`
	Hours   Tier `yaml:"hours"`
	Days    Tier `yaml:"days"`
	All     Tier `yaml:"all"`
}

// Tier says how long buckets of one size are kept, and how large each lane's sketch in them may grow.
type Tier struct {
	// Keep is zero for days and all, which stay for ever.
	Keep Duration `yaml:"keep,omitempty"`
	// BudgetKB is the size, compressed, up to which a sketch stays exact.
	BudgetKB int `yaml:"budget_kb"`
	// Head is how many items stay named when a sketch is over its budget.
	Head int `yaml:"head"`
}

// Default is what an empty file gives.
func Default() Settings {
	return Settings{
		Name:   "topk",
		Lanes:  4,
		Sketch: Sketch{Width: 16384, Depth: 2},
		Tiers: Tiers{
			Seconds: Tier{Keep: Duration(15 * time.Minute), BudgetKB: 32, Head: 1000},
			Minutes: Tier{Keep: Duration(50 * time.Hour), BudgetKB: 64, Head: 4000},
			Hours:   Tier{Keep: Duration(400 * window.Day), BudgetKB: 128, Head: 4000},
			Days:    Tier{BudgetKB: 256, Head: 8000},
			All:     Tier{BudgetKB: 256, Head: 8000},
		},
		CORSOrigins: []string{},
		Boards:      Boards{DefaultBoard: NewBoard()},
		AWS:         defaultAWS(),
	}
}

// Load reads a settings file, as Parse does.
func Load(path string) (Settings, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Settings{}, fmt.Errorf("read settings: %w", err)
	}
	s, err := Parse(text)
	if err != nil {
		return Settings{}, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// Parse reads settings from YAML, fills in the defaults and validates. An unknown key is an error.
func Parse(text []byte) (Settings, error) {
	root, err := oneDocument(text)
	if err != nil {
		return Settings{}, err
	}
	s := Default()
	if root != nil {
		// Decoding comes first, because it refuses aliases that contain themselves.
		if err := root.Decode(&s); err != nil {
			return Settings{}, reword(err)
		}
		if err := checkNode(root, reflect.TypeOf(s), ""); err != nil {
			return Settings{}, err
		}
	}
	if s.Boards == nil {
		// The key was there with nothing after it.
		s.Boards = Default().Boards
	}
	if err := s.Validate(); err != nil {
		return Settings{}, err
	}
	return s, nil
}

// YAML writes the settings in full, in a form that Parse reads back.
func (s Settings) YAML() ([]byte, error) { return yaml.Marshal(s) }
