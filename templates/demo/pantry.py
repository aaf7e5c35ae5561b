"""Scales a recipe to the number of guests."""


def scale(recipe: dict[str, float], serves: int, guests: int) -> dict[str, float]:
    # TODO: refuse a recipe that serves nobody
    return {name: amount * guests / serves for name, amount in recipe.items()}


def shopping_list(recipe: dict[str, float], stock: dict[str, float]) -> dict[str, float]:
    # TODO: round eggs up to whole ones
    missing = {name: amount - stock.get(name, 0) for name, amount in recipe.items()}
    return {name: amount for name, amount in missing.items() if amount > 0}
