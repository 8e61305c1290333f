"""Every choice that shapes a run, with its help text. It is plain data, stored whole in the run's manifest.

This is the one place where a setting is declared. The command line's options and the manual's table are made
from these fields, and `make generated` writes `RunOptions` from them. Forecasts are cached under all of
`Forecasting`.
"""

import re
from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    ValidationError,
    ValidationInfo,
)

from fedspeak.common.errors import InputError
from fedspeak.common.wording import parse_month
from fedspeak.engine.specs import parse_spec, split_specs

TWIN_MODEL = "ols"  # fitted beside every other model
LONGEST_HOLD = {"d": 1260, "m": 60}


def _names(value: Any) -> Any:
    """Accept `a,b` for `[a, b]`, and drop repeats."""
    items = [value] if isinstance(value, str) else value
    if isinstance(items, list | tuple) and all(isinstance(item, str) for item in items):
        return tuple(dict.fromkeys(spec for item in items for spec in split_specs(item)))
    return value


def _hold(value: Any) -> str:
    typed = re.fullmatch(r"(\d+) *(d|days?|m|months?)", str(value).strip().lower())
    if not typed or not 1 <= int(typed[1]) <= LONGEST_HOLD[typed[2][0]]:
        raise ValueError(
            "Give trading days from 1d to {d}d, or months from 1m to {m}m".format(**LONGEST_HOLD)
        )
    return f"{int(typed[1])}{typed[2][0]}"


def _month(value: Any, info: ValidationInfo) -> str | None:
    """A year alone stands for all of it, and a day for its month."""
    if value is None:
        return None
    month = parse_month(value, month_of_a_year=1 if info.field_name == "start" else 12)
    if month is None:
        raise ValueError("Give a month, such as 2018-01")
    return month


AnyCase = BeforeValidator(lambda value: str(value).strip().lower())
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
Month = Annotated[str | None, BeforeValidator(_month)]
STRICT = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)


class Forecasting(BaseModel):
    model_config = STRICT

    model: str = Field(
        "rf",
        description="The model that makes the forecasts: a name from `fedspeak list`, or the import path of"
        " a scikit-learn regressor.",
    )
    signal: str = Field(
        "", description="A column, feature or formula that is itself the forecast, in place of a model."
    )
    features: Names = Field(
        ("financial", "text"),
        min_length=1,
        description="The feature groups, sources and formulas that the model reads.",
    )
    events: Names = Field(
        (),
        description="The sources whose rows trigger decisions. With `days` or `months`, every period is a"
        " decision. By default they are the study's texts.",
    )
    text: Names = Field(
        (),
        description="The text to read: a source, or a part of one. Conferences have `answers` (the"
        " default), `opening` and `both`. Calls have `whole` (the default), `presentation` and"
        " `qa`.",
    )
    lexicon: dict[str, tuple[str, ...]] = Field(
        {},
        description="Word lists for measuring tone: a .txt file with one term on each line, a folder of"
        " such files, or a master dictionary with a column for each list.",
    )
    hold: Annotated[str, BeforeValidator(_hold)] = Field(
        "1m",
        description="The holding period, in months (`3m`, up to 60) or in trading days (`5d`, up to 1,260).",
    )
    horizon: int = Field(
        1, ge=1, le=60, description="The first month or day that a position earns, counted from the decision."
    )
    known_at_close: Names = Field(
        (),
        description="Sources whose rows, when dated at a month's end, were known by that month's last close.",
    )
    enter: Annotated[Literal["close", "open", "first"], AnyCase] = Field(
        "close",
        description="The auction at which a decision trades: `close`, `open`, or `first` for whichever"
        " comes sooner.",
    )
    label: Annotated[Literal["return", "excess", "reaction"], AnyCase] = Field(
        "return",
        description="What a model learns: the `return` of the hold, its `excess` over the mean of all"
        " assets, or the `reaction` to the text.",
    )
    refit: Annotated[Literal["month", "quarter", "year"], AnyCase] = Field(
        "month", description="How often the model is refitted: each `month`, `quarter` or `year`."
    )
    window: int | None = Field(
        None,
        ge=2,
        description="Train on only this many of the latest months that have decisions. By default all are"
        " used.",
    )
    min_decisions: int = Field(
        16,
        ge=2,
        description="How many months of decisions must have known outcomes before the first forecast.",
    )
    require: Names = Field((), description="Features that a row must have. Rows that lack one are left out.")
    where: str = Field(
        "",
        description="A formula that an asset must meet to be trained on, forecast or held by a benchmark,"
        " such as 'dollar_volume > 1e6'.",
    )
    min_market_cap: NonNegativeFloat = Field(
        0, description="Leave out assets whose market value is unknown or below this, such as 500e6."
    )
    exchange: Annotated[str, BeforeValidator(lambda code: str(code).strip().upper())] = Field(
        "XNYS",
        description="The exchange whose hours, holidays and time zone apply, such as XLON. One that the"
        " study records replaces the default.",
    )
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(
        {},
        description="Values of a model's parameter to search inside each refit, such as max_features=2,4,8.",
    )
    seed: int = Field(
        0, ge=0, description="The random seed. Each refit combines it with the date of its decision."
    )


class Trading(BaseModel):
    model_config = STRICT

    strategies: tuple[str, ...] = Field(
        ("threshold:0", "threshold:0.05", "threshold:0.1"),
        min_length=1,
        description="The rules that turn forecasts into positions, such as top:20. You may give several.",
    )
    start: Month = Field(
        None,
        description="The first month or year that counts, such as 2018-01. Training uses all that came"
        " before.",
    )
    end: Month = Field(None, description="The last month or year that is traded. Nothing later is read.")
    weighting: Annotated[Literal["equal", "value"], AnyCase] = Field(
        "equal",
        description="How picks are weighted: `equal`, or by market `value`. An unknown value counts as the"
        " median.",
    )
    max_weight: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The largest weight of one asset, such as 0.05. The excess goes to the other picks on"
        " the same side, and then to cash.",
    )
    overlap: Annotated[Literal["keep", "resort"], AnyCase] = Field(
        "keep",
        description="When holds overlap, `keep` each position to the end of its hold, or `resort` the whole"
        " portfolio at every event.",
    )
    slots: int | None = Field(
        None,
        ge=1,
        description="Split the fund into this many slots, each of which holds one event. By default the"
        " number follows the events of the past year.",
    )
    neutral: Names = Field(
        (), description="Hold no net exposure to these: `beta`, or labels of the assets such as `sector`."
    )
    hedge: str = Field(
        "", description="Offset the portfolio's beta with this benchmark of the study, such as SPY."
    )
    trade_rate: float = Field(
        1,
        gt=0,
        le=1,
        description="The share of the way from the holdings to the target that each decision trades.",
    )
    capital: float | None = Field(
        None,
        gt=0,
        description="The size of the fund in dollars, such as 10e6. Trades then pay market impact, and may"
        " be filled only in part.",
    )
    between: Annotated[Literal["cash", "hold"], AnyCase] = Field(
        "cash", description="What to do while no forecast is live: go to `cash`, or `hold` the positions."
    )
    missing_return: float = Field(
        0, ge=-1, le=1, description="What a held asset earns when it has no return, as a fraction."
    )
    cost_bps: float | None = Field(
        None,
        ge=0,
        le=5000,
        description="A flat cost in basis points of all value bought and sold. By default it is 10 to 75,"
        " according to market value or volume.",
    )
    cost_tiers: dict[float, NonNegativeFloat] = Field(
        {},
        description="The cost in basis points below a market value, such as 300e6=50. Larger assets pay the"
        " flat cost or else 10, and an unknown value pays as the smallest do.",
    )
    asset_costs: dict[str, NonNegativeFloat] = Field(
        {}, description="A table with the columns `asset` and `cost_bps`, which overrides the other costs."
    )
    borrow_bps: NonNegativeFloat = Field(
        50, description="The yearly fee on short positions, in basis points."
    )
    benchmark: dict[str, float] | str = Field(  # returns by month end, or a name
        {},
        description="A series to compare with: one of the study's benchmarks such as KRE, a table of `date`"
        " and `return`, or a download of prices.",
    )


class Settings(Trading, Forecasting):
    @property
    def groups(self) -> list[str]:
        """The feature groups' names, without their arguments."""
        return [parse_spec(spec).name for spec in self.features]

    @property
    def daily(self) -> bool:
        return self.hold.endswith("d")

    @property
    def reported_as_signal(self) -> bool:
        """Whether the forecasts only order the assets, and are not in the units of the hold's return."""
        return bool(self.signal) or self.label == "reaction"

    @property
    def keeps_positions(self) -> bool:
        """Whether a position lasts for its hold, through any later decisions."""
        return self.overlap == "keep" and self.hold_periods > 1

    @property
    def hold_periods(self) -> int:
        return int(self.hold[:-1])


def make_settings(**given: Any) -> Settings:
    try:
        settings = Settings(**given)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            choices = get_close_matches(name, Settings.model_fields) or Settings.model_fields
            raise InputError(f"There is no setting {name!r}. Use one of: {', '.join(choices)}.") from None
        fix = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"The setting {name} cannot be {problem['input']!r}. {fix}.") from None
    if settings.start and settings.end and settings.start > settings.end:
        raise InputError(f"--start {settings.start} is after --end {settings.end}. Swap them.")
    if settings.enter != "close" and not settings.daily:
        raise InputError(f"--enter {settings.enter} needs a hold in days, such as --hold 21d.")
    return settings
