"""Kim et al.'s first approach: a model writes FinQA programs, and GRPO trains it on their reward."""
