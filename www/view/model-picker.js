import { html } from 'htm/preact';
import { OFFERED, asChosen, choiceOf, modelChoice, plainChoice } from '../model/choice.js';
import { endpoints } from '../model/endpoints.js';

/** @typedef {{ endpoint: string, model: string }} Picked An empty endpoint stands for this device's default. */

/**
 * The choice that the fields stand for.
 * @param {Picked} picked
 * @param {import('../store.js').ModelSetup} current Its options stay, if its endpoint does.
 * @returns {import('../store.js').ModelSetup}
 */
export function pickedChoice({ endpoint: id, model }, current) {
  if (id === '' || id === OFFERED) return plainChoice(id || null);
  const saved = endpoints.find(id);
  if (!saved) return current;
  return choiceOf(asChosen(saved, { ...(id === current.endpoint && current), model: model.trim() }));
}

/**
 * The fields for an endpoint and one of its models.
 * @param {object} props
 * @param {{ fields: Picked, set: (picked: Picked) => void, bound: (name: 'model') => object }} props.form
 * @param {boolean} [props.mayFollow] Whether this device's default is among the choices.
 */
export function ModelPicker({ form, mayFollow = false }) {
  const { endpoint: id } = form.fields;
  const endpoint = endpoints.find(id);
  const hasOffer = id === OFFERED || modelChoice.hasOffer;
  /** @param {{ target: HTMLSelectElement }} event */
  const onChange = ({ target }) => form.set({ endpoint: target.value, model: '' });
  return html`
    <label>Endpoint <select value=${id} onChange=${onChange}>
      ${mayFollow && html`<option value="">As in the model settings</option>`}
      ${hasOffer && html`<option value=${OFFERED}>The built-in model</option>`}
      ${endpoints.all.map((saved) => html`<option value=${saved.id}>${saved.name} (${saved.model})</option>`)}
      ${id && id !== OFFERED && !endpoint && html`<option value=${id}>One that is not saved here</option>`}
    </select></label>
    ${
      endpoint &&
      html`<label>Model <input list="chat-models" placeholder=${endpoint.model} autocapitalize="off" ...${form.bound('model')} /></label>
      <datalist id="chat-models">${endpoint.models?.map((name) => html`<option value=${name} />`)}</datalist>`
    }`;
}
