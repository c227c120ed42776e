package extra_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/snap/snap/internal/extra"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/test/assert"
)

type hidden = extra.Options

// options embeds the settings as repo.Options does.
type options struct{ hidden }

func TestSettingsTravelWithACopyAndAddNothingToAnAPI(t *testing.T) {
	o := options{hidden: extra.Options{}}
	extra.Of(&o).Wording = nextstep.Wording{nextstep.Repair: "mend it"}
	copied := o
	assert.Equal(t, "the copy's wording", extra.Of(&copied).Wording[nextstep.Repair], "mend it")
	assert.Equal(t, "exported methods", reflect.TypeFor[*options]().NumMethod(), 0)
	assert.Equal(t, "it exports a field", slices.ContainsFunc(reflect.VisibleFields(reflect.TypeFor[options]()), reflect.StructField.IsExported), false)
}
