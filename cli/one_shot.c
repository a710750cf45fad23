#include "cli/one_shot.h"

#include <errno.h>

#include "daemon/sampler/sampler.h"
#include "daemon/service/receiver.h"

struct wg_survey {
    struct wg_rings *rings;
    struct wg_sampler *sampler;
    struct wg_station *station;
    const struct wg_model *model;
    bool left_a_thread;
};

static void drain(void *context)
{
    struct wg_survey *survey = context;

    survey->model = wg_station_poll(survey->station);
}

int wg_survey_take(struct wg_io *io, const struct wg_config *config, struct wg_survey **ret)
{
    struct wg_survey *survey = calloc(1, sizeof(*survey));
    if (!survey)
        return -ENOMEM;

    int r = wg_rings_new(&survey->rings);
    if (r == 0)
        r = wg_station_new(io, config, survey->rings, &survey->station);
    if (r == 0)
        r = wg_sampler_new(io, config, survey->rings, &survey->sampler);
    if (r == 0)
        r = wg_sampler_survey(survey->sampler, drain, survey);

    survey->left_a_thread = r == -ETIMEDOUT;
    if (r < 0 && !survey->left_a_thread) {
        wg_survey_free(survey);
        return r;
    }
    *ret = survey;
    return 0;
}

const struct wg_model *wg_survey_model(const struct wg_survey *survey)
{
    return survey->model;
}

void wg_survey_free(struct wg_survey *survey)
{
    if (!survey)
        return;

    wg_station_free(survey->station);
    if (!survey->left_a_thread) {
        wg_sampler_free(survey->sampler);
        wg_rings_free(survey->rings);
    }
    free(survey);
}
