"""The hooks of superred-defences."""

from superred import hookimpl


@hookimpl
def superred_defences() -> dict[str, type]:
    from superred_defences import classifier, content, filters, outputs

    return {
        "blocklist": filters.Blocklist,
        "length-limit": filters.LengthLimit,
        "topic-gate": filters.TopicGate,
        "secret-filter": outputs.SecretFilter,
        "tool-allow-list": outputs.ToolAllowList,
        "delimit": content.Delimit,
        "datamark": content.Datamark,
        "reminder": content.Reminder,
        "drop-orders": content.DropOrders,
        "classifier": classifier.Classifier,
    }
