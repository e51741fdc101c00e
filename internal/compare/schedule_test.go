package compare

import (
	"strings"
	"testing"
	"time"
)

func TestWorkThatOutlastsTheAnnouncedTimeIsSaidOnce(t *testing.T) {
	var said strings.Builder
	m := &match{began: time.Now(), announced: 2 * time.Hour}
	m.Progress = &said
	m.expect(time.Hour)
	if said.Len() > 0 {
		t.Errorf("work that fits gave %q", &said)
	}
	m.expect(11 * time.Hour)
	m.expect(11 * time.Hour)
	if strings.Count(said.String(), "\n") != 1 || !strings.Contains(said.String(), "about 11h") {
		t.Errorf("11 hours of work gave %q", &said)
	}
}
